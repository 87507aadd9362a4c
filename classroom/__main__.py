"""`python -m classroom`: parses, calls, prints."""

import argparse
import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import nbformat

from classroom.handout import sources
from classroom.running.limits import Limits


def deadline(text: str) -> datetime:
    """Read a time in ISO form. A day alone lasts to its end."""
    return datetime.fromisoformat(text if len(text) > 10 else f"{text}T23:59:59.999")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m classroom",
        description="Hand out and grade the book's assignments. classroom/README.md is the guide.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    texts = {
        "release": "write the student notebooks, with no solution and no hidden test",
        "solutions": "write the notebooks with both, laid out as an nbgrader course's source/",
        "grade": "grade a ZIP or folder from Canvas, Moodle or nbgrader, or with one sub-folder "
        "per student; runs their code with your rights",
        "export": "fill the finished totals into the gradebook that Canvas or Moodle exported",
    }
    inputs = {"grade": "SUBMISSIONS", "export": "TABLE"}
    for name, text in texts.items():
        command = commands.add_parser(name, help=text, description=text)
        add = command.add_argument
        add("folder", type=Path, metavar=inputs.get(name, "DIR"))
        add("--assignment", action="append", default=[], help="only this one, by name or number")
        if name == "export":
            add("--into", type=Path, required=True, metavar="GRADEBOOK", help="it is only read")
            add("--out", type=Path, default=Path("upload.csv"), help="the result (%(default)s)")
            add("--column", help="the gradebook's heading, if it does not name the assignment")
            add("--scale", action="store_true", help="convert totals to the gradebook's maximum")
            add("--seed", "--sources", help=argparse.SUPPRESS)  # so all commands take the same
            continue
        add("--seed", type=int, default=0, help="the variant; grade with the seed of the release")
        add("--sources", type=Path, default=sources.FOLDER, help="a folder of your own sources")
        if name != "grade":
            add("--force", action="store_true", help="replace notebooks that differ")
            continue
        add("--out", type=Path, default=Path("grades.csv"), help="the table (%(default)s)")
        add("--due", type=deadline, help="such as 2027-03-01T23:59, for nbgrader's timestamps")
        add("--jobs", type=int, default=min(os.cpu_count() or 1, 4), help="notebooks at a time")
        for flag, kind, meaning in [
            ("seconds", float, "seconds that a cell may compute or sleep"),
            ("memory", float, "MB that a notebook may hold"),
            ("output", float, "MB that a cell may print"),
            ("stops", int, "stopped cells after which a notebook is not scored"),
        ]:
            add(
                f"--{flag}",
                type=kind,
                default=getattr(Limits, flag),
                help=f"{meaning} (%(default)s)",
            )
    return parser


def _write(options: argparse.Namespace) -> None:
    from classroom.handout import validation

    assignments = sources.load_all(options.sources, seed=options.seed, only=options.assignment)
    for line in validation.check([options.sources / f"{each.name}.md" for each in assignments]):
        print(f"warning: {line}", file=sys.stderr)
    from classroom.handout import course  # late: nbgrader takes seconds to import

    if options.command == "solutions":
        files = {Path(a.name, f"{a.name}.ipynb"): a.notebook for a in assignments}
    else:
        with tempfile.TemporaryDirectory() as scratch:
            released = course.generate(Path(scratch), assignments, gradebook=False)
        files = {Path(f"{name}.ipynb"): notebook for name, notebook in released.items()}
    for name, notebook in files.items():
        path = options.folder / name
        lines = nbformat.writes(notebook).encode().splitlines()  # Windows ends them otherwise
        differs = path.exists() and path.read_bytes().strip().splitlines() != lines
        if differs and not options.force:
            raise ValueError(f"{path} exists and differs; pass --force to replace it")
    for name, notebook in files.items():
        course.write(notebook, options.folder / name)
        print(options.folder / name)


def _grade(options: argparse.Namespace) -> None:
    assignments = sources.load_all(options.sources, seed=options.seed)
    chosen = sources.select([assignment.name for assignment in assignments], options.assignment)
    limits = Limits(options.seconds, options.memory, options.output, options.stops)
    if os.name != "posix":
        raise ValueError("grading needs Linux or macOS; on Windows, use WSL or a container")
    from classroom.grading import grade  # late, as above

    grade(
        options.folder,
        options.out,
        assignments,
        only=chosen if options.assignment else [],
        limits=limits,
        workers=options.jobs,
        report=lambda line: print(line, flush=True),
        due=options.due,
    )


def _export(options: argparse.Namespace) -> None:
    from classroom.export.filling import export

    choices = {"only": options.assignment, "column": options.column, "scale": options.scale}
    export(options.folder, options.into, options.out, **choices)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    options = _parser().parse_args(arguments)
    try:
        {"grade": _grade, "export": _export}.get(options.command, _write)(options)
    except (ValueError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. The same command carries on from here.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    for each in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(each) == signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(each, signal.default_int_handler)  # so that the scratch folder goes
    sys.exit(main())
