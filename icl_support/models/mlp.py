"""A plain feedforward network."""

from collections.abc import Callable
from itertools import pairwise

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from icl_support import _checks, _memory, _settings
from icl_support._types import Array

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "cos": torch.cos,
    "square": torch.square,
}


class MLP(nn.Module):
    """A network with biases and torch's usual initial weights.

    Args:
        dim: Dimension of the inputs.
        width: Units in each hidden layer.
        depth: Number of hidden layers.
        activation: "relu", "tanh", "cos" or "square".
        seed: Seeds the initial weights.
    """

    def __init__(
        self, dim: int, *, width: int = 256, depth: int = 1, activation: str = "relu", seed: int = 0
    ) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[_settings.choose("activation", activation, ACTIVATIONS)]
        self.dim = _checks.integer("dim", dim, 1)
        width = _checks.integer("width", width, 1)
        depth = _checks.integer("depth", depth, 1)
        weights = width * (self.dim + (depth - 1) * width + depth + 1)
        _memory.require(f"a network of {weights:,} weights", weights // 2)
        sizes = [self.dim] + [width] * depth
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(_checks.integer("seed", seed))
            self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
            self.head = nn.Linear(width, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Map points, (m, dim), to differentiable outputs, (m,)."""
        for layer in self.hidden:
            x = self.activation(layer(x))
        return self.head(x).squeeze(-1)

    @torch.no_grad()
    def predict(self, x: ArrayLike) -> Array:
        """Map points, (m, dim), to predictions, (m,)."""
        points = _checks.points("x", x, self.dim)
        chunks = torch.from_numpy(points.copy()).to(self.head.weight).split(4096)
        return torch.cat([self(chunk) for chunk in chunks]).double().cpu().numpy()
