"""Two-layer ReLU networks, scaled so that they tend to `solvers.ntk` as they widen."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from icl_support import _checks, _memory
from icl_support._types import Array, Seed

_CHUNK = 2**22  # activations held at a time while predicting


class WideNetworks(nn.Module):
    """Independent networks f(x) = Σ_j a_j max(0, u_j·x) / √width, with N(0, 1) initial weights.

    They are held side by side, because a batch of small networks trains much faster than a loop.

    Args:
        dim: Dimension of the inputs.
        width: Hidden units in each network.
        count: Number of networks.
        bias: Append a constant 1 to every input.
        centred: Subtract each network's initial output, so that it starts as the zero function.
        seed: A non-negative integer, or a sequence of them.

    Attributes:
        u: First-layer weights, (count, dim + bias, width).
        a: Second-layer weights, (count, 1, width).
    """

    initial_u: Tensor
    initial_a: Tensor

    def __init__(
        self,
        dim: int,
        *,
        width: int,
        count: int = 1,
        bias: bool = False,
        centred: bool = True,
        seed: Seed = 0,
    ) -> None:
        super().__init__()
        self.dim, self.bias, self.centred = _checks.integer("dim", dim, 1), bool(bias), centred
        width, count = _checks.integer("width", width, 1), _checks.integer("count", count, 1)
        rows = self.dim + self.bias
        _memory.require(f"{count} networks of width {width}", 2 * count * (rows + 1) * width)
        weights = _checks.generator(seed).standard_normal((count, rows + 1, width), np.float32)
        self.u = nn.Parameter(torch.tensor(weights[:, :rows]))
        self.a = nn.Parameter(torch.tensor(weights[:, rows:]))
        self.register_buffer("initial_u", self.u.detach().clone())
        self.register_buffer("initial_a", self.a.detach().clone())

    def forward(self, x: Tensor) -> Tensor:
        """Map points, (m, dim), to differentiable outputs, (count, m), before any centring."""
        return self._output(x, self.u, self.a)

    def offset(self, x: Tensor) -> Tensor:
        """Return what `predict` subtracts from the outputs at these points, (count, m)."""
        return self._output(x, self.initial_u, self.initial_a) * float(self.centred)

    @torch.no_grad()
    def predict(self, x: ArrayLike) -> Array:
        """Map points, (m, dim), to predictions, (count, m)."""
        chunks = self._points(x).split(max(1, _CHUNK // self.a.numel()))
        return torch.cat([self(part) - self.offset(part) for part in chunks], 1).double().numpy()

    @torch.no_grad()
    def tangent_kernel(self, x: ArrayLike) -> Array:
        """Return the inner products of the gradients at points (m, dim), as (count, m, m)."""
        inputs = self._augmented(self._points(x))
        hidden = (inputs @ self.u).relu()
        gates = (hidden > 0) * self.a
        kernel = (inputs @ inputs.T) * (gates @ gates.mT) + hidden @ hidden.mT
        return kernel.double().numpy() / self.a.shape[-1]

    def _output(self, x: Tensor, u: Tensor, a: Tensor) -> Tensor:
        return ((self._augmented(x) @ u).relu() * a).sum(-1) / a.shape[-1] ** 0.5

    def _augmented(self, x: Tensor) -> Tensor:
        return nn.functional.pad(x, (0, 1), value=1.0) if self.bias else x

    def _points(self, x: ArrayLike) -> Tensor:
        return torch.from_numpy(_checks.points("x", x, self.dim).copy()).to(self.a)
