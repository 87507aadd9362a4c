from importlib.resources import files

import numpy as np
import pytest

from icl_support import data, models, training

NOT_SHIPPED = {"transformer-tiny", "transformer-paper"}


def test_every_recipe_has_its_checkpoint_and_they_stay_small():
    assert set(models.available()) == set(training.RECIPES) - NOT_SHIPPED
    folder = files("icl_support.models") / "shipped"
    assert sum(len(path.read_bytes()) for path in folder.iterdir()) < 25e6


@pytest.mark.slow
@pytest.mark.parametrize("name", models.available())
def test_a_checkpoint_was_made_by_its_recipe_and_scores_what_it_says(name):
    model, recipe = models.load(name), training.RECIPES[name]
    assert set(model.metadata) == {"recipe", "seed", "metrics"}
    assert (
        training.Recipe(**model.metadata["recipe"] | {"architecture": model.architecture}) == recipe
    )
    assert len(model.losses) in (0, recipe.steps)
    p, stated = recipe.prompts(500, seed=1), model.metadata["metrics"]
    errors = (model.predict(p.x, p.y) - p.y)[:, -1] ** 2 / (model.dim * recipe.variance)
    spread = stated["standard_error"] * np.sqrt(1 + stated["prompts"] / len(errors))
    assert abs(errors.mean() - stated["error"]) < 4 * spread


@pytest.mark.slow
def test_the_main_transformer_meets_its_target():
    model, p = models.load("transformer"), data.sample_prompts(1500, 41, 20, seed=2)
    assert (model.dim, model.architecture.layers) == (20, 12)
    assert np.mean((model.predict(p.x, p.y) - p.y)[:, 40] ** 2) / 20 <= 0.002


@pytest.mark.parametrize(
    ("name", "x", "y", "message"),
    [
        ("transformer", 30, 1, "x is about 30 times.*deviation of 1 and y to 4.5"),
        ("transformer", 0.05, 1, "x is about 0.05 times"),
        ("transformer", 1, 40, "y is about 40 times"),
        ("transformer-ill-conditioned", 1, 1, "x is about 0.1 times.*deviation of 7.1"),
    ],
)
def test_a_prompt_of_another_scale_is_told_what_to_do(name, x, y, message):
    p = data.sample_prompts(64, 21, 20)
    with pytest.warns(UserWarning, match=message):
        models.load(name).predict(x * p.x, y * p.y)


@pytest.mark.filterwarnings("error")
def test_a_prompt_of_too_few_dimensions_is_told_to_pad_and_then_works():
    model, p = models.load("transformer"), data.sample_prompts(64, 21, 4)
    with pytest.raises(ValueError, match="pad x with 16 columns of zeros"):
        model.predict(p.x, p.y)
    guess = model.predict(np.pad(p.x, [(0, 0), (0, 0), (0, 16)]), p.y)
    assert np.mean((guess - p.y)[:, -1] ** 2) < 0.1 * np.mean(p.y**2)
