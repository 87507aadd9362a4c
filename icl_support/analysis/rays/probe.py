"""Following any predictor along rays, far beyond its training inputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icl_support import _checks, _memory, _modules, _tables, data
from icl_support._types import Array, Seed
from icl_support.analysis import columns
from icl_support.analysis.rays.coverage import coverage, unit_vectors
from icl_support.analysis.rays.report import RayReport

_BATCH = 4096  # points in one call of the predictor
_LARGEST = 1e100  # squares and their sums stay finite
_NEAR, _FAR = 33, 16  # distances on each ray, before its far end and on it
_BEND = 0.01  # the share of its rise by which a line may be missed
_FLAT = 0.01  # the share of the predictor's range by which a flat end may rise


def probe_rays(
    predict: Any, x: ArrayLike, *, rays: int = 200, reach: float = 100.0, seed: Seed = 0
) -> RayReport:
    """Report how a predictor behaves along rays x = tv, and which directions its data leave out.

    Each column is measured in units of its own root mean square, so its units change no verdict.

    Args:
        predict: A function from points, (m, d), to outputs, (m,) or (m, 1); an object with such a
            `predict` method; or a torch module, which is run in evaluation mode and left as it was.
        x: Its training inputs, (n, d), as the predictor sees them. No labels are needed. With a
            DataFrame, the report names the columns, and a predictor that needs them gets them.
        rays: Number of uniform directions. Up to a quarter as many go through training inputs.
        reach: How far to go, in units of the longest training input; at least 16.
        seed: A non-negative integer, or a sequence of them.
    """
    inputs, rays = _checks.array("x", x, ("n", "d")), _checks.integer("rays", rays, 1)
    if (reach := _checks.number("reach", reach)) < 16:
        raise ValueError(f"reach must be at least 16 times the data's radius, got {reach:g}")
    if not inputs.size or not (inputs := columns.steadied(inputs)).any():
        raise ValueError(f"x must hold a point other than the origin, got shape {inputs.shape}")
    function, dim = as_function(predict, x), inputs.shape[1]
    held = 2 * rays * (_NEAR + _FAR) * (dim + 1) + 8 * dim**2
    _memory.require(f"{rays} rays in {dim} dimensions", held)
    scales = np.hypot.reduce(inputs, axis=0, initial=0.0)
    scales = np.where(scales > 0, scales, scales.max()) / len(inputs) ** 0.5
    even = inputs / scales
    units, extent = unit_vectors(even), _lengths(even).max()
    uniform = data.sample_sphere(rays, dim, seed=seed) if dim > 1 else np.array([[1.0], [-1.0]])
    seen = _checks.generator(seed).permutation(units)[: max(1, rays // 4)]
    headings = np.vstack([uniform, seen])
    # The far end is unevenly spaced, so that no period of the predictor can hide between points.
    steps = np.append(np.linspace(0, 4, _NEAR, endpoint=False), reach * np.geomspace(0.25, 1, _FAR))
    inside = answers(function, inputs, "on x")
    strides = headings * scales * extent  # one step along each ray, in the units of x
    points = (strides[:, None] * steps[:, None]).reshape(-1, dim)
    far = answers(function, points, "along the rays (try a smaller reach)")
    outputs = far.reshape(-1, len(steps))
    shapes, slopes = _far_ends(steps[_NEAR:], outputs)
    weights, inside_r2 = _affine(inputs, inside)
    radius, lengths = float(_lengths(inputs).max()), _lengths(strides)
    return RayReport(
        directions=strides / lengths[:, None],
        through_data=np.arange(len(headings)) >= len(uniform),
        radius=radius,
        distances=radius * steps,
        outputs=outputs,
        shapes=shapes,
        slopes=slopes / lengths,
        weights=weights,
        inside_r2=inside_r2,
        coverage=coverage(units, headings),
        stretch=lengths / radius,
        scales=scales,
        columns=_tables.names(x),
    )


def _lengths(rows: Array) -> Array:
    return np.hypot.reduce(rows, axis=1, initial=0.0)


def _far_ends(steps: Array, outputs: Array) -> tuple[NDArray[np.str_], Array]:
    ends, steps = outputs[:, _NEAR:], steps - steps.mean()
    ends = ends - ends.mean(1, keepdims=True)
    slopes, rises = ends @ steps / (steps @ steps), np.ptp(ends, axis=1)
    bends = np.abs(ends - slopes[:, None] * steps).max(1)
    # A ray that happens to rise little is judged by the usual rise, or rounding would bend it.
    straight = bends <= _BEND * np.maximum(rises, np.median(rises))
    flat = rises <= _FLAT * np.ptp(outputs[:, :_NEAR]) + 1e-12 * np.abs(outputs).max(1)
    return np.select([flat, straight], ["flat", "line"], "curved"), slopes * (rises > 0)


def _affine(inputs: Array, outputs: Array) -> tuple[Array, float]:
    if np.ptp(outputs) == 0:
        return np.zeros(inputs.shape[1]), 1.0
    weights, _ = columns.linear_fit(inputs, outputs, 1e-6)  # float32 must not set a slope
    left = np.var(outputs - (inputs - inputs.mean(0)) @ weights) / np.var(outputs)
    return weights, float(1 - left)


def as_function(predict: Any, x: Any) -> Callable[[Array], Any]:
    """Return any predictor of points like x as a function of arrays."""
    if _modules.is_module(predict):
        if not _modules.weight(predict).numel():
            raise ValueError(
                "predict is a torch module with no weights; wrap it in a function of arrays"
            )
        return partial(_modules.run, predict)
    function = getattr(predict, "predict", predict)
    if not callable(function):
        raise ValueError(
            "predict must be a function of points, an object with a predict method or a torch "
            f"module, got {type(predict).__name__}"
        )
    if _tables.is_frame(x) and _takes_frames(function, x):
        return lambda points: function(type(x)(points, columns=x.columns))
    return function


def _takes_frames(function: Any, x: Any) -> bool:
    """Say whether a predictor was fitted on named columns, or cannot do without the names."""
    if hasattr(getattr(function, "__self__", function), "feature_names_in_"):
        return True
    try:
        function(_checks.array("x", x.head(2)).copy())
    except Exception:  # whatever selecting by name raises; any other fault comes again
        return True
    return False


def answers(function: Callable[[Array], Any], points: Array, where: str) -> Array:
    """Return a predictor's checked outputs, (m,). `where` goes into any message."""
    name, parts = f"the result of predict {where}", []
    for start in range(0, len(points), _BATCH):
        batch = points[start : start + _BATCH]
        answer = _checks.array(name, function(batch.copy()))
        if answer.shape not in [(len(batch),), (len(batch), 1)]:
            raise ValueError(
                f"the result of predict must hold one number a point, shape ({len(batch)},), got "
                f"{answer.shape}; for several outputs, probe one at a time"
            )
        if np.abs(answer).max() > _LARGEST:
            raise ValueError(f"{name} exceeds {_LARGEST:g}")
        parts.append(answer.flatten())  # a copy: the predictor may reuse its buffer
    return np.concatenate(parts)
