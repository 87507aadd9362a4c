"""What the checks are made of. This text is copied into every notebook, so it needs only NumPy."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def run_check(test: Callable[[], None]) -> None:
    """Run `test` at once. It fails if it raises, or if anything in it calls the book's solvers."""
    barred = tuple(f"icl_support.{part}" for part in ("solvers", "analysis", "training", "models"))
    calls: list[str] = []

    def watch(frame: Any, event: str, argument: Any) -> None:
        module, name = str(frame.f_globals.get("__name__")), frame.f_code.co_name
        if event == "call" and module.startswith(barred) and not calls and name != "<module>":
            caller = frame.f_back.f_globals.get("__name__")
            if not str(caller).startswith("icl_support"):  # an import alone is no call
                calls.append(f"{module}.{name}")

    # The trace hook is the faster one, but a debugger may need it.
    hook: Any = sys.setprofile if sys.gettrace() else sys.settrace
    previous = sys.getprofile() if sys.gettrace() else None
    hook(watch)
    try:
        test()
        assert not calls, f"Your answer calls {calls[0]}. Write this one yourself."
    except (AssertionError, NotImplementedError) as error:
        unanswered = "Not answered yet." if isinstance(error, NotImplementedError) else ""
        if hint := str(error) or unanswered:  # Jupyter shows these lines, and keeps the traceback
            lines = [hint, "To look inside, run %debug in a new cell."]
            vars(error)["_render_traceback_"] = lambda: lines
        raise
    finally:
        hook(previous)
    print("Passed.")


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
