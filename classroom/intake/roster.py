"""Who handed in what, in a folder as Canvas, Moodle, nbgrader or an instructor laid it out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from classroom.handout.sources import Assignment
from classroom.intake import attempts, file_names, folders
from classroom.intake.submissions import Submission, printable


@dataclass
class Student:
    """A student, and what they handed in.

    Attributes:
        lms_id: The id that Canvas or Moodle gave them, if one of those did.
        from_course: Whether one of those named their files.
        paths: Their files and folders.
        files: The files that answer each assignment, the one to grade first.
        strays: The files that answer none.
    """

    name: str
    lms_id: str = ""
    from_course: bool = False
    paths: list[Path] = field(default_factory=list)
    files: dict[str, list[Submission]] = field(default_factory=dict)
    strays: list[Path] = field(default_factory=list)

    @property
    def folders(self) -> list[str]:
        """The names of their folders, the one with their notebooks first."""
        found = [printable(path.name) for path in self.paths if path.is_dir()]
        return sorted(found, key=lambda name: "_assignsubmission_file" not in name)

    @property
    def label(self) -> str:
        """A name for a folder, which no other student has."""
        return self.folders[0] if self.folders else f"{self.name}_{self.lms_id}"

    def shown(self, path: Path) -> str:
        """Name one of their files for the instructor."""
        inside = [folder for folder in self.paths if folder in path.parents]
        return printable(path.relative_to(inside[0]) if inside else path.name)


def find(folder: Path, assignments: Sequence[Assignment]) -> tuple[list[Student], list[Path]]:
    """Return the students in a folder, or in the one that it wraps, and the files of nobody."""
    students: dict[str, Student] = {}
    paths = _class_listing(folder, assignments)
    uploads = file_names.read_all(path.name for path in paths if _upload(path, assignments))
    loose = []
    for path in paths:
        if given := uploads.get(path.name):
            new = Student(printable(given.student), given.lms_id, from_course=True)
            students.setdefault(f"/{given.lms_id or given.student}", new).paths.append(path)
        elif path.is_dir():
            students.setdefault(path.name, Student(printable(path.name))).paths.append(path)
        else:
            loose.append(path)
    for student in students.values():
        student.files, student.strays = folders.match(student.paths, assignments, uploads)
    return list(students.values()), loose


def _class_listing(folder: Path, assignments: Sequence[Assignment]) -> list[Path]:
    """List a folder, and in place of each folder that only wraps a class, what that holds."""
    paths = folders.listing(folder)
    if _is_nbgrader(paths) and (folder / "submitted").is_dir():
        paths = [folder / "submitted"]
    inner = [path for path in paths if path.is_dir()]
    wrappers = [
        path
        for path in inner
        if not _upload(path, assignments) and _wraps(path, assignments, alone=len(inner) == 1)
    ]
    wrapped = [path for each in wrappers for path in _class_listing(each, assignments)]
    return [path for path in paths if path not in wrappers] + wrapped


def lateness(file: Path, due: datetime | None) -> list[str]:
    """Return a note if Canvas called a file late, or nbgrader took it in after `due`."""
    if (given := file_names.upload(file.name)) and given.late:
        return ["handed in late"]
    if due is None:
        return []
    try:
        stamp = file.with_name("timestamp.txt").read_text(encoding="utf-8").strip()
        taken = datetime.fromisoformat(stamp.removesuffix(" UTC"))
    except (OSError, ValueError):
        return ["it has no timestamp.txt in UTC to compare with --due"]
    hours = (taken.replace(tzinfo=taken.tzinfo or UTC) - due.astimezone()).total_seconds() / 3600
    return [f"handed in late, by {max(hours, 0.1):.1f} h"] if hours > 0 else []


def _upload(path: Path, assignments: Sequence[Assignment]) -> file_names.Upload | None:
    given = file_names.upload(path.name)
    if given is None or any(given.student == assignment.name for assignment in assignments):
        return None  # such as warmup_3_1_final.ipynb
    return None if given.number and path.is_dir() else given  # Canvas makes no folders


def _is_nbgrader(paths: list[Path]) -> bool:
    parts = {"source", "release", "autograded", "gradebook.db", "nbgrader_config.py"}
    return any(path.name in parts for path in paths)


def _wraps(folder: Path, assignments: Sequence[Assignment], *, alone: bool) -> bool:
    """Return whether a folder holds a class, and not one student's work."""
    try:
        paths = folders.listing(folder)
    except OSError:
        return False
    inner = [path for path in paths if path.is_dir() and not path.is_symlink()]
    uploads = [given for path in paths if (given := _upload(path, assignments))]
    if not alone:  # a section's download, and not one student's oddly numbered files
        return len({each.student if each.number else each.lms_id for each in uploads}) > 1
    if uploads or (inner and folder.name.lower() in ("submitted", "submissions")):
        return True
    if len(inner) == 1 or _is_nbgrader(paths):
        return any(_wraps(path, assignments, alone=True) for path in inner)
    return _are_students(inner, [path for path in paths if path not in inner], assignments)


def _are_students(inner: list[Path], beside: list[Path], assignments: Sequence[Assignment]) -> bool:
    """Return whether more folders answer one assignment than a student's own copies explain."""
    own, _ = folders.match(beside, assignments, {})
    answered = Counter[str]()
    for path in inner:  # only until it is clear, since `find` reads every notebook again
        if not attempts.is_label(path.name):
            answered.update(list(folders.match([path], assignments, {})[0]))
        if max(answered.values(), default=0) > 1 + bool(own):
            return True
    return False
