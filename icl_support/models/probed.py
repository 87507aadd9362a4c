"""Someone else's torch module, with a readout on some of its layers."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from icl_support import _checks, _memory, _modules, _tables
from icl_support.models.base import Regressor
from icl_support.models.sizes import Sizes


class Probed(Regressor):
    """Any torch module as a `Regressor`, which `train`, `fit_readouts` and `identify` all take.

    The module is not copied, so training changes it.

    Args:
        module: Called as `module(x, y)` on tensors (count, points, dim) and (count, points). It
            returns a prediction for each position, (count, points), from the earlier labels alone.
        layers: Names of its submodules, as in `module.named_modules()`. Each returns
            (count, tokens, width), or a tuple that starts with that. There is one token for each
            point, or the tokens are x₁, y₁, x₂, …, and then those of x are read. The layers are
            taken in the order in which they run, and one that runs several times counts each time.
        dim: The dimension d of the inputs.
        points: The longest prompt, query included.
    """

    def __init__(self, module: nn.Module, layers: Sequence[str], *, dim: int, points: int) -> None:
        if not isinstance(module, nn.Module):
            raise ValueError(f"module must be a torch.nn.Module, got {module!r}")
        parts = dict(module.named_modules(remove_duplicate=False))
        if isinstance(layers, str) or not layers or any(name not in parts for name in layers):
            raise ValueError(
                f"layers must be a list of names among {_tables.listed(filter(None, parts))}, "
                f"got {layers!r}"
            )
        dim, points = _checks.integer("dim", dim, 1), _checks.integer("points", points, 1)
        _memory.require(f"a prompt of {points} × {dim}", 3 * points * dim)
        watched = {parts[name]: name for name in layers}
        like = _modules.weight(module)
        with _modules.evaluating(module):
            x = like.new_ones(2 if points > 2 else 5, points, dim)  # a count unlike the tokens'
            try:
                states = _states(module, watched, x, x[..., 0].clone())
            except RuntimeError as error:
                raise ValueError(
                    f"module(x, y) fails with dim = {dim} and points = {points}: {error}"
                ) from error
        super().__init__(Sizes(dim, points, len(states), max(s.shape[2] for s in states)))
        self.module, self._watched = module, watched
        self.readouts = self.readouts.to(
            like.device, torch.promote_types(like.dtype, torch.float32)
        )

    def matrices(self) -> list[Tensor]:
        """Return the weight matrices of the named layers."""
        inner = nn.ModuleList(self._watched).parameters()
        return [weight for weight in inner if weight.ndim == 2 and weight.requires_grad]

    def hidden_states(self, x: Tensor, y: Tensor) -> Iterator[Tensor]:
        """Yield each layer's state at the x tokens. A narrower layer's is padded with zeros."""
        like = _modules.weight(self.module)
        for state in _states(self.module, self._watched, x.to(like), y.to(like)):
            yield functional.pad(state.to(x), (0, self.architecture.width - state.shape[2]))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the module's own predictions."""
        like = _modules.weight(self.module)
        return _predictions(self.module, x.to(like), y.to(like)).to(x)


def _predictions(module: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    result = module(x, y)
    if not isinstance(result, Tensor) or result.shape != y.shape:
        raise ValueError(
            f"module(x, y) must return a tensor of shape (count, points) = {tuple(y.shape)}, got "
            f"{tuple(result.shape) if isinstance(result, Tensor) else type(result).__name__}"
        )
    return result


def _states(module: nn.Module, watched: dict[nn.Module, str], x: Tensor, y: Tensor) -> list[Tensor]:
    (count, points), states, idle = y.shape, [], dict(watched)

    def keep(layer: nn.Module, _: object, output: Any) -> None:
        state = output[0] if isinstance(output, tuple | list) else output
        if layer is module:  # its predictions, as a state of width 1
            state = state.reshape(count, -1, 1)
        shape = tuple(getattr(state, "shape", ()))
        if (
            len(shape) != 3
            or shape[0] != count
            or shape[1] not in (points, 2 * points - 1, 2 * points)
        ):
            raise ValueError(
                f"layer {watched[layer]!r} must return (count, tokens, width), with count = "
                f"{count} and {points}, {2 * points - 1} or {2 * points} tokens for {points} "
                f"points, got {shape or type(state).__name__}"
            )
        # A copy, since the next layer may work in place.
        states.append(state[:, :: 1 if shape[1] == points else 2].clone())
        idle.pop(layer, None)

    hooks = [layer.register_forward_hook(keep) for layer in watched]
    try:
        _predictions(module, x, y)
    finally:
        for hook in hooks:
            hook.remove()
    if idle:
        raise ValueError(
            f"module(x, y) never calls {_tables.listed(idle.values())}; for a ModuleList, name its "
            "entries, such as 'blocks.0'"
        )
    return states
