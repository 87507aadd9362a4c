from dataclasses import replace

import numpy as np
import pytest

from icl_support import models, training
from tests.chapters.code import definitions

emergence = definitions("newton/emergence")


def test_the_table_has_both_tasks_for_every_snapshot():
    live = {step: emergence.RECIPE.size_at(step - 1)[0] for step in emergence.STEPS}
    wanted = [(step, dim) for step in live for dim in sorted({live[step], 20})]
    assert list(emergence.stored.dim.items()) == wanted


def test_an_untrained_model_has_no_rate_and_keeps_its_readouts():
    model = models.build(models.Architecture(4, 9, 2, 8, 2, 8))
    row = emergence.measure(model, 2)
    assert (row["rate"], row["gradient_descent"]) == (None, [0, 0])
    np.testing.assert_allclose(row["errors"], 1, atol=0.3)
    assert not model.readouts.any()


@pytest.mark.slow
def test_a_job_trains_the_run_once_and_tests_its_snapshot(monkeypatch, tmp_path):
    tiny = training.RECIPES["transformer-tiny"]
    recipe = replace(tiny, steps=60, curriculum_steps=0, decay_steps=2, readout_prompts=64)
    monkeypatch.setattr(emergence, "RECIPE", recipe)
    monkeypatch.setattr(emergence, "STEPS", [2, 60])
    monkeypatch.chdir(tmp_path)
    early, late = emergence.at_step(2), emergence.at_step(60)
    assert list(late) == list(emergence.stored)
    assert early.errors[0] != late.errors[0]
    final = emergence.measure(models.load("runs/seed-1.safetensors"), tiny.architecture.dim)
    assert late.errors[0] == final["errors"]
