"""What a file's name says: who handed it in to Canvas or Moodle, and who may be the same person."""

import re
import unicodedata
from dataclasses import dataclass

# lib/content_zipper.rb in instructure/canvas-lms: name, lateness, user, upload, and the file's name
_CANVAS = re.compile(
    r"(?P<name>\S*?)(?P<late>(?:^|_)(?:LATE|late))??(?:^|_)(?P<id>anon_[a-zA-Z0-9]+|[1-9]\d*)_"
    r"(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|text\.html|link\.html)"
)
# mod/assign/classes/downloader.php in moodle/moodle: a folder, or else the start of a file's name
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
# A date in a student's own name for a file would pass for Canvas's two numbers.
_DATED = re.compile(r"\D+_20\d\d(_1[0-2]_[0-3]\d|[01]\d[0-3]\d_\d{4}(\d\d)?)\D.*")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})


@dataclass(frozen=True)
class Upload:
    """A file or folder as a course named it.

    Attributes:
        number: Canvas counts its uploads, so a later one has a higher number.
        file: What the student called it.
    """

    student: str
    lms_id: str
    late: bool = False
    number: int | None = None
    file: str = ""


def upload(name: str) -> Upload | None:
    """Return what a name from Canvas or Moodle says, or None for any other name."""
    name = unicodedata.normalize("NFC", name)  # macOS parts an accent from its letter
    if found := _MOODLE.fullmatch(name):
        return Upload(found["name"], found["id"], file=found["file"] or "")
    if (found := _CANVAS.fullmatch(name)) and not _DATED.fullmatch(name):
        student, number = found["name"] or "anonymous", int(found["upload"] or 0) or None
        return Upload(student, found["id"], bool(found["late"]), number, found["file"] or "")
    return None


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
