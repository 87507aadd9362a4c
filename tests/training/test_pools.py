from dataclasses import replace

import numpy as np
import pytest

from icl_support import data, models, training

RECIPE = training.Recipe(models.Architecture(4, 9, 3, 32, 2, 64), 800, 0, 400, noise=0.5)


def test_without_a_pool_prompts_are_the_samplers():
    ours, plain = RECIPE.prompts(6, seed=3), data.sample_prompts(6, 9, 4, noise=0.5, seed=3)
    for name in "xyw":
        np.testing.assert_array_equal(getattr(ours, name), getattr(plain, name))


def test_a_pool_changes_only_the_tasks():
    recipe = replace(RECIPE, pool=3)
    pooled, fresh = recipe.prompts(900, seed=1), RECIPE.prompts(900, seed=1)
    used, counts = np.unique(pooled.w, axis=0, return_counts=True)
    np.testing.assert_array_equal(used, np.unique(recipe.pool_weights(), axis=0))
    assert counts.min() > 250
    np.testing.assert_array_equal(pooled.x, fresh.x)
    noises = [p.y - np.vecdot(p.x, p.w[:, None]) for p in (pooled, fresh)]
    np.testing.assert_allclose(*noises, atol=1e-12)


def test_pools_are_nested_and_follow_the_curriculum():
    recipe = replace(RECIPE, pool=1, curriculum_steps=10, first_dim=2)
    first = replace(RECIPE, pool=9).pool_weights()[:1]
    np.testing.assert_array_equal(recipe.prompts(1, step=0).w, first[:, :2])
    assert not np.array_equal(replace(recipe, seed=1).pool_weights(), first)


def test_bad_pools():
    with pytest.raises(ValueError, match="pool must be an integer of at least 1"):
        replace(RECIPE, pool=0)
    with pytest.raises(ValueError, match="this recipe has none"):
        RECIPE.pool_weights()
