"""Argument checks shared by every subpackage. Each error names the argument and what is allowed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from icl_support import _memory, _tables
from icl_support._types import Array, Seed


def array(name: str, value: ArrayLike, axes: Sequence[str] | None = None) -> Array:
    """Return `value` as a finite float64 array, with one axis per entry of `axes` if given."""
    source: Any = value
    if hasattr(source, "detach"):  # a torch tensor, recognised without importing torch
        source = source.detach().cpu()
        source = source.double() if source.is_floating_point() else source
    elif _tables.is_frame(source):
        source = _tables.numbers(name, source)
    try:
        raw = np.asarray(source)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers") from error
    if raw.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got dtype {raw.dtype}")
    if raw.size > _memory.CHUNK_FLOATS:  # a memory map or a broadcast view can be of any size
        _memory.require(f"{name} of shape {raw.shape}", raw.size)
    result = raw.astype(np.float64, copy=False)
    if axes is not None and result.ndim != len(axes):
        raise ValueError(f"{name} must have shape ({', '.join(axes)}), got {result.shape}")
    if not np.isfinite(result).all():
        found = "NaN" if np.isnan(result).any() else "infinity"
        raise ValueError(f"{name} contains {found}; every entry must be finite")
    return result


def integer(name: str, value: object, minimum: int = 0) -> int:
    """Return `value` as an int of at least `minimum`. A whole float such as 1e5 will do."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}")
    return int(value)


def number(name: str, value: ArrayLike, *, positive: bool = False) -> float:
    """Return `value` as a finite float that is not negative, or positive if asked."""
    result = array(name, value)
    if result.ndim != 0 or result < 0 or (positive and result == 0):
        allowed = "a positive number" if positive else "a number of at least 0"
        raise ValueError(f"{name} must be {allowed}, got {value!r}")
    return float(result)


def prompts(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Return a batch of prompts as arrays of shape (count, points, dim) and (count, points)."""
    inputs = array("x", x, ("count", "points", "dim"))
    labels = array("y", y, ("count", "points"))
    if labels.shape != inputs.shape[:2]:
        raise ValueError(
            f"y must have shape {inputs.shape[:2]} to agree with x of shape {inputs.shape}, "
            f"got {labels.shape}"
        )
    if 0 in inputs.shape[1:]:
        raise ValueError(f"x must have at least one point and one dimension, got {inputs.shape}")
    return inputs, labels


def examples(x: ArrayLike, y: ArrayLike, *batch: str) -> tuple[Array, Array]:
    """Return labelled points as arrays of shape (*batch, n, dim) and (*batch, n)."""
    inputs, labels = array("x", x, (*batch, "n", "dim")), array("y", y, (*batch, "n"))
    if inputs.size == 0:
        raise ValueError(f"x must hold at least one point and one dimension, got {inputs.shape}")
    if labels.shape != inputs.shape[:-1]:
        raise ValueError(
            f"y must hold one label per row of x, shape {inputs.shape[:-1]}, got {labels.shape}"
        )
    return inputs, labels


def points(name: str, value: ArrayLike, dim: int) -> Array:
    """Return points, (m, dim), for something that was made for that dimension."""
    if (result := array(name, value, ("m", "dim"))).shape[1] != dim:
        raise ValueError(f"{name} must have {dim} columns, got {result.shape[1]}")
    return result


def generator(seed: Seed) -> np.random.Generator:
    """Return a generator for a non-negative integer, or for a sequence of them."""
    parts = seed if isinstance(seed, list | tuple | np.ndarray) else [seed]
    return np.random.default_rng([integer("seed", part) for part in parts])


def step_counts(
    steps: Iterable[int], name: str = "steps", minimum: int = 0, *, each: int = 0
) -> list[int]:
    """Return `steps` as a list of integers of at least `minimum`, if `each` floats apiece fit."""
    if isinstance(steps, range) and steps[1000:]:  # a long one is free until it is listed
        count = -((steps.start - steps.stop) // steps.step)
        _memory.require(f"the results for {count:,} {name}", count * (each + 5))
    source: Any = steps.tolist() if hasattr(steps, "tolist") else steps
    if not isinstance(source, Iterable):
        raise ValueError(f"{name} must be a list of step counts, such as [{steps}], got {steps!r}")
    return [integer(f"each entry of {name}", step, minimum) for step in source]


@contextmanager
def extra(name: str, user: str) -> Iterator[None]:
    """Turn a failed import into the name of the package's extra that `user` needs."""
    try:
        yield
    except ImportError as error:
        raise ValueError(
            f"{user} needs {error.name}; install icl-support with its [{name}] extra"
        ) from error
