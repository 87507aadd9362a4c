"""What the checks are made of. This text is copied into every notebook, so it needs only NumPy."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def run_check(test: Callable[[], None] | None = None, *, allow: str = "") -> Any:
    """Run `test` at once. It fails if it raises, or if an answer calls the book's solvers."""
    if test is None:
        return lambda test: run_check(test, allow=allow)
    try:
        run_unaided(test, allow)
    except (AssertionError, NotImplementedError) as error:
        unanswered = "Not answered yet." if isinstance(error, NotImplementedError) else ""
        if hint := str(error) or unanswered:  # Jupyter shows these lines, and keeps the traceback
            lines = [hint, "To look inside, run %debug in a new cell."]
            vars(error)["_render_traceback_"] = lambda: lines
        raise
    print("Passed.")


def run_unaided(test: Callable[[], Any], allow: str = "") -> Any:
    """Return `test()`, unless what it calls uses a part of the package that `allow` lacks."""
    parts = {"solvers", "analysis", "training", "models"} - set(allow.split())
    barred = tuple(f"icl_support.{part}" for part in parts)
    calls: list[str] = []

    def watch(frame: Any, event: str, argument: Any) -> None:
        module, name = str(frame.f_globals.get("__name__")), frame.f_code.co_name
        if event != "call" or not module.startswith(barred) or name == "<module>":
            return  # an import alone is no call
        if any(above.startswith("icl_support") for above in _modules_above(frame)):
            return  # the package's own business
        caller = frame.f_back.f_code
        named = {name, module.split(".")[1]} & set(caller.co_names)
        if not (named and caller.co_filename == test.__code__.co_filename):  # the test's oracle
            calls.append(f"{module}.{name}")

    # The trace hook is the faster one, but a debugger may need it.
    hook: Any = sys.setprofile if sys.gettrace() else sys.settrace
    previous = sys.getprofile() if sys.gettrace() else None
    hook(watch)
    try:
        result = test()
    finally:
        hook(previous)
    assert not calls, f"Your answer calls {calls[0]}. Write this one yourself."
    return result


def _modules_above(frame: Any) -> Iterator[str]:
    while frame := frame.f_back:
        yield str(frame.f_globals.get("__name__"))


def expect_close(what: str, got: Any, wanted: Any, hint: str = "", tolerance: float = 1e-6) -> None:
    """Compare two arrays. The tolerance is a share of the largest entry of `wanted`."""
    assert got is not None, f"{what}: got None. Does your function return its result?"
    got, wanted = np.asarray(got, dtype=float), np.asarray(wanted, dtype=float)
    assert got.shape == wanted.shape, f"{what}: expected shape {wanted.shape}, got {got.shape}."
    assert np.isfinite(got).all(), f"{what}: your result holds NaN or infinity. {hint}"
    gap = np.abs(got - wanted).max(initial=0)
    if gap > tolerance * (np.abs(wanted).max(initial=0) or 1):
        shown = f"expected {wanted.round(6).tolist()}, got {got.round(6).tolist()}"
        raise AssertionError(f"{what}: {shown if got.size < 10 else f'off by {gap:.2g}'}. {hint}")
