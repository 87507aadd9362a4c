"""The forward pass of `transformer.py`, in NumPy alone."""

from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from icl_support._types import Array
from icl_support.models.predictor import Predictor
from icl_support.models.sizes import Architecture

_NORM_FLOOR = 1e-5  # what torch's LayerNorm adds to a variance
# Abramowitz and Stegun, 7.1.26: erfc(z) = polynomial(t) · exp(−z²) to 1.5e-7, with t = 1/(1 + pz)
_ERFC_P = 0.3275911
_ERFC_POLYNOMIAL = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0.0)


class NumpyTransformer(Predictor):
    """A trained transformer that predicts without torch, in float64. `load_numpy` makes one.

    Attributes:
        architecture: Its sizes.
        weights: Its arrays, under the names of a `Transformer`'s state dict.
        metadata: As for a `Regressor`.
    """

    architecture: Architecture

    def __init__(
        self, architecture: Architecture, weights: Mapping[str, Any], metadata: dict[str, Any]
    ) -> None:
        self.architecture, self.metadata = architecture, metadata
        self.weights = {name: np.array(values, np.float64) for name, values in weights.items()}
        self.readouts = self.weights["readouts"]

    def hidden_states(self, x: Array, y: Array) -> Iterator[Array]:
        """Yield each layer's state at the x tokens, as a (count, points, width) array."""
        count, points, dim = x.shape
        tokens = np.zeros((count, 2 * points - 1, dim + 1))
        tokens[:, 0::2, :dim], tokens[:, 1::2, dim] = x, y[:, :-1]
        state = self._linear("embed", tokens / self.architecture.scale)
        state += self.weights["positions"][: tokens.shape[1]]
        for layer in range(self.architecture.layers):
            block = f"blocks.{layer}"
            qkv = self._linear(f"{block}.qkv", self._norm(f"{block}.attention_norm", state))
            mixed = _attend(qkv, self.architecture.heads)
            state = state + self._linear(f"{block}.attention_out", mixed)
            hidden = self._linear(f"{block}.mlp_in", self._norm(f"{block}.mlp_norm", state))
            state = state + self._linear(f"{block}.mlp_out", _gelu(hidden))
            yield state[:, 0::2]

    def _answer(self, x: Array, y: Array, by_layer: bool) -> Array:
        states = self.hidden_states(x, y)
        if by_layer:
            pairs = zip(states, self.readouts, strict=True)
            return np.stack([state @ row[:-1] + row[-1] for state, row in pairs])
        (last,) = deque(states, maxlen=1)
        return self._linear("head", last)[..., 0] * self.architecture.scale

    def _linear(self, name: str, state: Array) -> Array:
        return state @ self.weights[f"{name}.weight"].T + self.weights.get(f"{name}.bias", 0.0)

    def _norm(self, name: str, state: Array) -> Array:
        spread = np.sqrt(state.var(-1, keepdims=True) + _NORM_FLOOR)
        return (state - state.mean(-1, keepdims=True)) / spread * self.weights[f"{name}.weight"]


def fits(sizes: Architecture, weights: Mapping[str, Any]) -> bool:
    """Say whether some weights have the depth, the inputs and the context of these sizes."""
    wanted = {
        "embed.weight": (sizes.width, sizes.dim + 1),
        "positions": (2 * sizes.points - 1, sizes.width),
        "readouts": (sizes.layers, sizes.width + 1),
    }
    return all(np.shape(weights.get(name, 0)) == shape for name, shape in wanted.items())


def _attend(qkv: Array, heads: int) -> Array:
    """Return causal softmax attention, given each token's query, key and value side by side."""
    count, tokens, width = *qkv.shape[:2], qkv.shape[2] // 3
    size = width // heads
    query, key, value = qkv.reshape(count, tokens, 3, heads, size).transpose(2, 0, 3, 1, 4)
    scores = np.where(np.tri(tokens, dtype=bool), query @ key.mT / size**0.5, -np.inf)
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    mixed = odds @ value / odds.sum(-1, keepdims=True)  # (count, heads, tokens, size)
    return mixed.swapaxes(1, 2).reshape(count, tokens, width)


def _gelu(values: Array) -> Array:
    """Return x · Φ(x), where Φ is the Gaussian's distribution function."""
    z = np.abs(values) / 2**0.5
    tail = np.polyval(_ERFC_POLYNOMIAL, 1 / (1 + _ERFC_P * z)) * np.exp(-z * z) / 2  # Φ(−|x|)
    return np.maximum(values, 0) - np.abs(values) * tail
