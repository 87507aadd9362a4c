"""The training loop and its recipes."""

from typing import TYPE_CHECKING

from icl_support import _lazy

if TYPE_CHECKING:
    from icl_support.training.loop import train
    from icl_support.training.readouts import fit_readouts
    from icl_support.training.recipes import RECIPES, Recipe
    from icl_support.training.supervised import fit_mlp
else:
    __getattr__, __dir__ = _lazy.offer(__name__)

__all__ = ["RECIPES", "Recipe", "fit_mlp", "fit_readouts", "train"]
