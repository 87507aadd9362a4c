"""Runs first in a chapter's kernel, in the build and the tests: notes what the chapter reads."""

import sys

_icl_opened: set[str] = set()


def _icl_note(event: str, arguments: tuple[object, ...]) -> None:
    if event in ("open", "os.scandir"):
        _icl_opened.add(str(arguments[0]))


def _icl_report() -> None:
    """Print the files of the package that were imported or opened, and the folders listed."""
    modules = [module for name, module in sys.modules.items() if name.startswith("icl_support")]
    paths = {*_icl_opened, *(str(module.__file__) for module in modules)}
    print(*(path for path in paths if "icl_support" in path), sep="\n")


sys.addaudithook(_icl_note)
