"""Predicting on arrays, whatever computes the answer: the checks, the chunks and the warnings."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from icl_support import _checks, _memory, data
from icl_support._types import Array
from icl_support.models.sizes import Sizes

# Prompts per forward pass: activations stay in cache, and memory does not grow with the batch.
_CHUNK = 64
# The usual root mean square of a prompt, as multiples of that in training
_USUAL = {"x": (1 / 5, 5), "y": (1 / 20, 5)}
_FEW = 20  # fewer numbers than this can be small by chance


class Predictor:
    """What `Regressor` and `NumpyTransformer` share."""

    architecture: Sizes
    metadata: dict[str, Any]
    readouts: Any

    @property
    def dim(self) -> int:
        """The dimension d of the inputs."""
        return self.architecture.dim

    def predict(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Predict each y[t] from x[t] and the examples before it.

        Args:
            x: Inputs, (count, points, dim).
            y: Labels, (count, points). Position t never sees y[t:].

        Returns:
            Predictions, (count, points).
        """
        return self._evaluate(x, y, by_layer=False)

    def predict_layers(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Like `predict`, through each layer's fitted readout: (layers, count, points)."""
        if not self.readouts.any():
            raise ValueError("this model has no readouts yet; fit them with training.fit_readouts")
        return self._evaluate(x, y, by_layer=True)

    def _answer(self, x: Array, y: Array, by_layer: bool) -> Array:
        """Return the predictions for one chunk of prompts."""
        raise NotImplementedError

    def _evaluate(self, x: ArrayLike, y: ArrayLike, *, by_layer: bool) -> Array:
        inputs, labels = _checks.prompts(x, y)
        shape = (len(self.readouts), *labels.shape) if by_layer else labels.shape
        _memory.require(f"predictions of shape {shape}", math.prod(shape) + inputs.size)
        result = np.empty(shape)
        for index, prompts in enumerate(self._chunks(inputs, labels)):
            answers = self._answer(*prompts, by_layer)
            if not np.isfinite(answers).all():
                raise ValueError("x or y overflows the model's arithmetic; scale them to order 1")
            result[..., index * _CHUNK : (index + 1) * _CHUNK, :] = answers
        return result

    def _chunks(self, x: Array, y: Array) -> Iterator[tuple[Array, Array]]:
        _, points, dim = x.shape
        if dim != self.dim:
            advice = (
                f"pad x with {self.dim - dim} columns of zeros, or draw prompts with that dim"
                if dim < self.dim
                else "draw prompts with that dim, or train a model for yours"
            )
            raise ValueError(
                f"x has dimension {dim}, but this model takes dim = {self.dim}; {advice}"
            )
        if points > self.architecture.points:
            raise ValueError(
                f"x has {points} points, beyond this model's context of "
                f"{self.architecture.points} points; pass fewer"
            )
        self._check_scale(x, y)
        for start in range(0, max(len(x), 1), _CHUNK):
            yield x[start : start + _CHUNK], y[start : start + _CHUNK]

    def _check_scale(self, x: Array, y: Array) -> None:
        """Warn of a prompt that is far from the scale of training, if that is on record."""
        if not self.metadata.keys() & {"recipe", "file"}:
            return
        kind = training_prompts(self)
        live = max(np.count_nonzero(x[:_CHUNK].any((0, 1))), 1)  # columns of zeros are padding
        labels = math.sqrt(live * kind["variance"] + kind["noise"] ** 2) * kind["label_scale"]
        parts = {"x": (x, math.sqrt(kind["variance"] * live / self.dim)), "y": (y[:, :-1], labels)}
        for name, (values, usual) in parts.items():
            some, (low, high) = values[:_CHUNK], _USUAL[name]
            ratio = np.hypot.reduce(some, None, initial=0.0) / math.sqrt(some.size or 1) / usual
            if ratio > high or (0 < ratio < low and some.size >= _FEW):
                warnings.warn(
                    f"{name} is about {float(f'{ratio:.1g}'):g} times the size that this model was "
                    "trained on, so its predictions will be poor. Centre x and y, scale each "
                    f"column of x to a standard deviation of {kind['variance'] ** 0.5:.2g} and y "
                    f"to {labels:.2g}, and scale the predictions back",
                    stacklevel=1,
                )
                return


def training_prompts(model: Predictor) -> dict[str, Any]:
    """Return what a model's metadata says of its prompts, keyed as in `gpt2_configs.prompts`."""
    recipe = model.metadata.get("recipe")
    recipe = recipe if isinstance(recipe, dict) else {}
    condition, inputs = recipe.get("condition", 1.0), recipe.get("inputs", "gaussian")
    return {
        "noise": recipe.get("noise", 0.0),
        "condition": condition,
        "variance": float(data.two_level_spectrum(model.dim, condition).mean()),
        "label_scale": 1.0,
        "unlike": [] if inputs == "gaussian" else [f"it was trained on {inputs}"],
        "notes": [],
    } | model.metadata.get("prompts", {})
