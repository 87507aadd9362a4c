import numpy as np

from icl_support import models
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
