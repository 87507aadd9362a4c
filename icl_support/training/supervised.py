"""Fitting small networks to fixed data sets."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from icl_support import _checks, _memory
from icl_support._types import Seed
from icl_support.models import MLP
from icl_support.models.wide import WideNetworks
from icl_support.training.optimisers import Adam


def fit_mlp(
    x: ArrayLike,
    y: ArrayLike,
    *,
    width: int = 256,
    depth: int = 1,
    activation: str = "relu",
    steps: int = 500,
    lr: float = 0.01,
    weight_decay: float = 0.0,
    seed: int = 0,
) -> MLP:
    """Fit a network by full-batch Adam on the squared error, with a cosine decay.

    `width`, `depth`, `activation` and `seed` are those of `models.MLP`.

    Args:
        x: Inputs, (n, dim), of order 1.
        y: Labels, (n,), of order 1.
        steps: Optimiser steps.
        lr: The first learning rate.
        weight_decay: This multiple of every weight and bias is added to its gradient.
    """
    inputs, labels = (part[None] for part in _examples(x, y))
    return fit_mlps(
        inputs,
        labels,
        width=width,
        depth=depth,
        activation=activation,
        steps=steps,
        lr=lr,
        weight_decay=weight_decay,
        seed=seed,
    )[0]


def fit_mlps(
    x: ArrayLike,
    y: ArrayLike,
    *,
    width: int = 256,
    depth: int = 1,
    activation: str = "relu",
    steps: int = 500,
    lr: float = 0.01,
    weight_decay: float = 0.0,
    seed: int = 0,
) -> list[MLP]:
    """Fit one network to each of several data sets, in one batch, which is faster than a loop.

    x is (count, n, dim) and y is (count, n). Up to rounding, network i is
    `fit_mlp(x[i], y[i], seed=seed + i)`, with the same other arguments.
    """
    inputs, labels = _examples(x, y, "count")
    steps, seed = _checks.integer("steps", steps, 1), _checks.integer("seed", seed)
    lr = _checks.number("lr", lr, positive=True)
    decay = _checks.number("weight_decay", weight_decay)
    size = _checks.integer("width", width, 1) * _checks.integer("depth", depth, 1)
    _memory.require(f"{size} units on {labels.numel()} points", size * labels.numel())
    networks = [
        MLP(inputs.shape[-1], width=width, depth=depth, activation=activation, seed=seed + index)
        for index in range(len(inputs))
    ]
    stacked, _ = torch.func.stack_module_state([*networks])
    layers = [name.removesuffix(".bias") for name in stacked if name.endswith(".bias")]
    weights = list(stacked.values())
    optimiser = Adam(weights, decay)
    units = torch.relu_ if activation == "relu" else networks[0].activation  # saves a copy
    for step in range(steps):
        state = inputs.mT  # (count, features, n)
        for name in layers:
            state = torch.baddbmm(
                stacked[f"{name}.bias"][..., None], stacked[f"{name}.weight"], state
            )
            state = state if name == layers[-1] else units(state)
        # Summed over the networks, so that each gets the gradient that it would get alone.
        loss = _finite((state[:, 0] - labels).square().mean(1).sum(), step)
        rate = lr * (1 + math.cos(math.pi * step / steps)) / 2
        optimiser.step(torch.autograd.grad(loss, weights), rate)
    for index, network in enumerate(networks):
        network.load_state_dict({name: values[index] for name, values in stacked.items()})
    return [network.eval() for network in networks]


def fit_wide(
    x: ArrayLike,
    y: ArrayLike,
    *,
    width: int,
    count: int = 1,
    bias: bool = False,
    centred: bool = True,
    steps: int = 500,
    seed: Seed = 0,
) -> WideNetworks:
    """Fit `count` two-layer networks to one data set by plain gradient descent on both layers.

    The loss is half the sum of squared errors. Each network's step size is one over the largest
    eigenvalue of its tangent kernel at the start. The networks have their own random starts, and
    `width`, `count`, `bias`, `centred` and `seed` are those of `models.wide.WideNetworks`.

    Args:
        x: Inputs, (n, dim), of order 1.
        y: Labels, (n,), of order 1.
        steps: Steps of gradient descent.
    """
    inputs, labels = _examples(x, y)
    steps = _checks.integer("steps", steps, 1)
    networks = WideNetworks(
        inputs.shape[1], width=width, count=count, bias=bias, centred=centred, seed=seed
    )
    _memory.require(
        f"training {count} networks of width {width} on {len(inputs)} points",
        2 * len(inputs) * (networks.a.numel() + len(networks.a) * len(inputs)),
    )
    largest = np.linalg.eigvalsh(networks.tangent_kernel(inputs))[:, -1, None, None]
    lr = torch.tensor(1 / np.where(largest > 0, largest, np.inf)).float()  # 0: no unit is active
    targets, weights = labels + networks.offset(inputs), [networks.u, networks.a]
    for step in range(steps):
        loss = _finite((networks(inputs) - targets).square().sum() / 2, step, advice="")
        gradients = torch.autograd.grad(loss, weights)
        with torch.no_grad():
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.addcmul_(lr, gradient, value=-1)
    return networks


def _examples(x: ArrayLike, y: ArrayLike, *batch: str) -> tuple[Tensor, Tensor]:
    inputs, labels = _checks.examples(x, y, *batch)
    return torch.from_numpy(inputs.copy()).float(), torch.from_numpy(labels.copy()).float()


def _finite(loss: Tensor, step: int, advice: str = "lower lr, or ") -> Tensor:
    if not loss.isfinite():
        raise ValueError(f"training diverged at step {step}; {advice}scale x and y down")
    return loss
