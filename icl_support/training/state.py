"""The state of an unfinished run: weights, optimiser moments, and the losses so far."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from icl_support._types import Array
from icl_support.models import Regressor, storage
from icl_support.training.recipes import Recipe

_KIND = "icl-training-state"


def save(
    path: Path, recipe: Recipe, step: int, model: Regressor, optimisers: Sequence[Optimizer]
) -> None:
    """Store all that `restore` needs. Prompts depend on the step alone, so no generator is kept."""
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for index, optimiser in enumerate(optimisers):
        for parameter, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{parameter}/{name}": value for name, value in moments.items()}
    info = {"recipe": asdict(recipe), "step": step, "losses": storage.numbers(model.losses[:step])}
    storage.write(path, _KIND, tensors, info)


def restore(path: Path, recipe: Recipe, model: Regressor, optimisers: Sequence[Optimizer]) -> int:
    """Load a run into `model` and `optimisers`, and return the number of steps it has done."""
    arrays, info = storage.read(path, _KIND)
    tensors = {name: torch.tensor(values) for name, values in arrays.items()}
    try:
        if not (changed := differences(recipe, info["recipe"])):
            _load(tensors, model, optimisers)
            model.losses = _losses(info)
            return int(info["step"])
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{path} is damaged ({error!r}); delete it to start again") from error
    raise ValueError(
        f"{path} holds an unfinished run with a different {', '.join(changed)}; "
        "choose another output, or delete that file to start again"
    )


def differences(recipe: Recipe, stored: dict[str, Any]) -> list[str]:
    """Return the settings in which a stored recipe differs."""
    # A setting that is newer than the file had its default value in that run.
    stored = {entry.name: entry.default for entry in fields(recipe)} | stored
    return [key for key, value in asdict(recipe).items() if stored[key] != value]


def losses(path: Path) -> Array:
    """Return the loss of each step that an unfinished run has saved."""
    return _losses(storage.read(path, _KIND)[1])


def _losses(info: dict[str, Any]) -> Array:
    found = np.array(info.get("losses", [None] * info["step"]), dtype=float)  # null becomes NaN
    return found.reshape(info["step"])


def _load(tensors: dict[str, Tensor], model: Regressor, optimisers: Sequence[Optimizer]) -> None:
    model.load_state_dict({name: tensors.pop(f"model/{name}") for name in model.state_dict()})
    states: list[dict[str, Any]] = [
        optimiser.state_dict() | {"state": {}} for optimiser in optimisers
    ]
    for key, value in tensors.items():
        index, parameter, name = key.split("/")
        states[int(index)]["state"].setdefault(int(parameter), {})[name] = value
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
