"""`python -m classroom`: parses, calls, prints."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from classroom.grades import rows
from classroom.handout import release, sources
from classroom.running import confinement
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

    def command(name: str, folder: str, run: Any, text: str) -> Any:
        """Add a command, and return the function that adds its options."""
        added = commands.add_parser(name, help=text, description=text)
        added.set_defaults(run=run)
        add = added.add_argument
        add("folder", type=Path, metavar=folder)
        add("--assignment", action="append", default=[], help="only this one, by name or number")
        return add

    for name, text in [
        ("release", "write the student notebooks, with no solution and no hidden test"),
        ("solutions", "write the notebooks with both, laid out as an nbgrader course's source/"),
    ]:
        add = command(name, "DIR", _write, text)
        _variant_options(add)
        add("--force", action="store_true", help="replace notebooks that differ")
    text = "grade a ZIP or folder from Canvas, Moodle or nbgrader, or with a sub-folder a student"
    _grade_options(command("grade", "SUBMISSIONS", _grade, text))
    text = "fill the finished totals into the gradebook that Canvas or Moodle exported"
    _export_options(command("export", "TABLE", _export, text))
    return parser


def _variant_options(add: Any) -> None:
    add("--seed", type=int, default=0, help="the variant; grade with the seed of the release")
    add("--sources", type=Path, default=sources.FOLDER, help="a folder of your own sources")


def _grade_options(add: Any) -> None:
    _variant_options(add)
    add("--out", type=Path, default=Path("grades.csv"), help="the table (%(default)s)")
    add("--due", type=deadline, help="such as 2027-03-01T23:59, for nbgrader's timestamps")
    add("--jobs", type=int, default=min(os.cpu_count() or 1, 4), help="notebooks at a time")
    for flag, kind, meaning in [
        ("seconds", float, "seconds that a cell may compute or sleep"),
        ("memory", float, "MB that a notebook may hold"),
        ("output", float, "MB that a cell may print"),
        ("stops", int, "stopped cells after which a notebook is not scored"),
    ]:
        add(f"--{flag}", type=kind, default=getattr(Limits, flag), help=f"{meaning} (%(default)s)")
    add("--unconfined", action="store_true", help="give the students' code all of your rights")


def _export_options(add: Any) -> None:
    add("--into", type=Path, required=True, metavar="GRADEBOOK", help="it is only read")
    add("--out", type=Path, default=Path("upload.csv"), help="the result (%(default)s)")
    add("--column", help="the gradebook's heading, if it does not name the assignment")
    add("--scale", action="store_true", help="convert totals to the gradebook's maximum")
    add("--seed", "--sources", help=argparse.SUPPRESS)  # so all commands take the same


def _write(options: argparse.Namespace) -> None:
    from classroom.handout import validation  # late: a command imports only what it needs

    paths = sources.find(options.sources, options.assignment)
    for line in validation.check(paths, [*rows.COLUMNS, *rows.RESERVED]):
        print(f"warning: {line}", file=sys.stderr)
    assignments = [sources.load(path, seed=options.seed) for path in paths]
    keys = options.command == "solutions"
    print(*release.write(assignments, options.folder, keys=keys, force=options.force), sep="\n")


def _grade(options: argparse.Namespace) -> None:
    if os.name != "posix":
        raise ValueError("grading needs Linux or macOS; on Windows, use WSL")
    confined = not options.unconfined
    limits = Limits(options.seconds, options.memory, options.output, options.stops, confined)
    if confined:
        confinement.require([options.folder, options.out, options.sources, Path(__file__)])
    assignments = sources.load_all(options.sources, seed=options.seed)
    chosen = sources.select([assignment.name for assignment in assignments], options.assignment)
    from classroom.grading import grade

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
        options.run(options)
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
