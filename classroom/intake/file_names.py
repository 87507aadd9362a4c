"""What a file's name says: who handed it in to Canvas or Moodle, and who may be the same person.

The forms are those of lib/content_zipper.rb and app/models/quizzes/quiz_submission_zipper.rb in
instructure/canvas-lms, and of mod/assign/classes/downloader.php in moodle/moodle.
"""

import re
import statistics
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

# Canvas's assignment: a student or a group, lateness, the user, the upload, and the file's own name
_CANVAS = re.compile(
    r"(?:(?P<name>[^\s.]*?)_)??(?:(?P<late>LATE|late)_)?"
    r"(?P<id>anon_[a-zA-Z0-9]+|(?<=_)[1-9]\d*)_"
    r"(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|text\.html|link\.html)"
)
# What is left as the file's name if a name such as team_1 has passed for a name and a user
_SHIFTED = re.compile(r"(?P<upload>[1-9]\d*)_(?P<file>.+)|text\.html|link\.html")
# Canvas's quiz: nothing parts the name from the user. Then the question, the upload and the file.
_QUIZ = re.compile(
    r"(?P<name>[-\w]*?)(?P<id>[1-9]\d*)_question_\d+_(?P<upload>\d+)_(?P<file>.+)", re.ASCII
)
# Moodle: a folder, or the start of a file's name. The number is a participant's or a group's, and
# the group of those who are in none has no number.
_MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z0-9]+(?:_(?P<file>.*))?")
_TWO_NUMBERS = re.compile(r"_\d+_\d+_")  # in a name, they show that Canvas wrapped another form
# A date in a student's own name for a file would pass for Canvas's two numbers.
_DATED = re.compile(r"\D+_20\d\d(_1[0-2]_[0-3]\d|[01]\d[0-3]\d_\d{4}(\d\d)?)\D.*")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
# What Moodle drops from a name or puts something else for. Of &amp; it drops only the first sign.
_REPLACED = re.compile(r"""(amp|lt|gt|quot|#0?39);|[\s\0-\x1f&<>"`|':\\/*?_]""")
# Canvas numbers its users and files from 1 on, so few have a number below the first. Few groups
# have one as high as the second in their name.
_FEW, _MANY = 100, 10_000


@dataclass(frozen=True)
class Upload:
    """A file or folder as a course named it.

    Attributes:
        student: The name of a student or of a group.
        number: Canvas counts its uploads, so a later one has a higher number.
        file: What the student called it.
    """

    student: str
    lms_id: str
    late: bool = False
    number: int | None = None
    file: str = ""


def readings(name: str) -> list[Upload]:
    """Return what a name from Canvas or Moodle may say. Any other name has no reading.

    There are two for team_1_501_9001_a.ipynb: user 501 of the group team_1 handed in a.ipynb, or
    user 1 handed in 9001_a.ipynb.
    """
    name = unicodedata.normalize("NFC", name)  # macOS parts an accent from its letter
    if (found := _MOODLE.fullmatch(name)) and not _TWO_NUMBERS.search(found["name"] + "_"):
        return [Upload(found["name"], found["id"] or "", file=found["file"] or "")]
    canvas = _canvas_readings(name)
    if not (found := _QUIZ.fullmatch(name)):
        return canvas
    student = found["name"].strip("_") or "anonymous"  # it keeps only ASCII letters
    quiz = Upload(student, found["id"], number=int(found["upload"]), file=found["file"])
    # An assignment's upload looks like a quiz's if the student called it question_1_2_a.ipynb.
    return [*(each for each in canvas if len(each.student) < found.end("id")), quiz]


def _canvas_readings(name: str) -> list[Upload]:
    if not (found := _CANVAS.fullmatch(name)) or _DATED.fullmatch(name):
        return []
    last = _with_file(Upload(found["name"] or "anonymous", found["id"], bool(found["late"])), found)
    each = [last]
    while not last.late and last.lms_id.isdigit() and (rest := _SHIFTED.fullmatch(last.file)):
        last = _with_file(Upload(f"{last.student}_{last.lms_id}", str(last.number)), rest)
        each.append(last)
    return each


def upload(name: str) -> Upload | None:
    """Return a name's first reading, for where the rest of its download is not at hand."""
    return next(iter(readings(name)), None)


def _with_file(given: Upload, found: re.Match[str]) -> Upload:
    return replace(given, number=int(found["upload"] or 0) or None, file=found["file"] or "")


def read_all(names: Iterable[str]) -> dict[str, Upload]:
    """Return the reading of each name in a download. One that stays ambiguous is a ValueError."""
    found = {name: each for name in names if (each := readings(name))}
    certain = [each[0].number for each in found.values() if len(each) == 1 and each[0].number]
    usual = statistics.median(certain) if certain else 0
    unsure = {each[0].lms_id: each[0].student for each in found.values() if len(each) > 1}
    chosen = {}
    for name, each in found.items():
        left = _by_upload(each, usual)
        if len(left) == 2:
            left = _by_user(left[0], left[1], list(unsure.values()))
        if len(left) > 1:
            users = " or ".join(f"{given.student} (user {given.lms_id})" for given in left)
            raise ValueError(
                f"{name} may be from {users}. Unpack the download, and in that name put a - for "
                "each _ that Canvas did not add"
            )
        chosen[name] = left[0]
    return chosen


def _by_upload(each: list[Upload], usual: float) -> list[Upload]:
    """Keep the readings whose upload has a credible number. An assignment's are close together."""
    near = [given for given in each if given.number and usual / 2 <= given.number <= usual * 2]
    return near or [given for given in each if (given.number or _FEW) >= _FEW] or each


def _by_user(person: Upload, group: Upload, unsure: list[str]) -> list[Upload]:
    """Keep one reading if all the clues agree. `unsure` has the first name of each such case."""
    first, names = int(person.lms_id), len(set(unsure))
    for_group = first < _FEW or names == 1 < len(unsure)  # lab_301, lab_302
    for_person = first >= _MANY or names > 2  # all were told to start with their student number
    return [person, group] if for_group == for_person else [group if for_group else person]


def as_moodle_keeps(name: str) -> str:
    """Return what a name in Moodle's worksheet and that name in its download have in common."""
    return _REPLACED.sub("", unicodedata.normalize("NFC", name))


def as_quiz_keeps(name: str, lms_id: str) -> str:
    """Return what a student in Canvas's gradebook and in its quiz's download have in common."""
    return re.sub(r"[^a-z0-9]", "", name.lower()) + lms_id


def spellings(name: str) -> set[str]:
    """Return forms of a name, of which "Lee, Zoë", "zoe_lee" and "Zoe Lee (1)" share one."""
    name = re.sub(r"( ?\(\d+\)|[ -]+copy)$", "", unicodedata.normalize("NFC", name).casefold())
    forms = set()
    for text in (name, name.translate(_UMLAUTS)):
        plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))  # no accents
        words = re.findall(r"(?:[a-z]|[^\0-\x7f\s’])+|[1-9][0-9]*|0(?![0-9])", plain)
        if any(map(str.isdigit, words)):  # group 1-12 is neither group 12-1 nor group 11-2
            forms.add(" ".join(words))
        else:
            forms |= {"".join(words[n:] + words[:n]) for n in range(len(words))}
    return forms
