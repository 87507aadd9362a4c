"""Write the chapters as Jupyter notebooks.

Write the chapters as notebooks. A notebook that you have edited is kept.
"""

import argparse
import importlib
from pathlib import Path

from icl_support import _checks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where to write them")


def run(args: argparse.Namespace) -> None:
    with _checks.extra("book", "notebooks"):
        notebooks = importlib.import_module("icl_support.book.export.notebooks")
    written, kept = notebooks.write_all(Path(args.folder).expanduser())
    count = f"{len(written)} notebook{'' if len(written) == 1 else 's'}"
    print(f"Wrote {count} to {args.folder}" if written else f"Nothing to update in {args.folder}")
    for path in kept:
        print(f"Kept {path}, because you have edited it")
