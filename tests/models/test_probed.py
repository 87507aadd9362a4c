"""Modules that the package has never seen, through `Probed`, `train` and `identify`."""

import numpy as np
import pytest
import torch
from torch import nn

from icl_support import analysis, data, models, solvers, training

P = data.sample_prompts(60, 7, 3, seed=0)


class Step(nn.Module):
    """One step of GD for every prefix. A token is its weights, and then its prediction."""

    def forward(self, state, x, y, lr):
        earlier = torch.ones(x.shape[1], x.shape[1]).tril(-1)
        w = state[..., :-1]
        w = w + lr * (earlier * (y[:, None] - w @ x.mT)) @ x
        return torch.cat([w, (w * x).sum(-1, keepdim=True)], -1), "ignored"


class Looped(nn.Module):
    def __init__(self, lr=0.04):
        super().__init__()
        self.step, self.dropout, self.spare = Step(), nn.Dropout(), nn.Linear(2, 2)
        self.lr = nn.Parameter(torch.tensor(lr))

    def forward(self, x, y):
        state = x.new_zeros(*y.shape, 4)
        for _ in range(4):
            state, _ = self.step(state, x, y, self.lr)
        return self.dropout(state[..., -1])


def recipe(architecture, **changes):
    settings = {"steps": 150, "curriculum_steps": 0, "decay_steps": 50, "readout_prompts": 200}
    return training.Recipe(architecture, **settings | changes)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_readouts_of_a_looped_solver_are_its_steps(dtype):
    module = Looped().to(dtype)
    probed = models.Probed(module, layers=["step"], dim=3, points=7)
    steps = solvers.predict(solvers.gradient_descent(P.x, P.y, [1, 2, 3, 4], lr=0.04), P.x)
    np.testing.assert_allclose(probed.predict(P.x, P.y), steps[-1], atol=1e-5)
    probed.readouts[:, 3] = 1
    np.testing.assert_allclose(probed.predict_layers(P.x, P.y), steps, atol=1e-5)
    report = analysis.identify(probed, dim=3, count=20)
    assert (report.best, report.ranking[0].steps) == ("gradient_descent", (1, 2, 3, 4))
    assert (module.training, module.step._forward_hooks) == (True, {})


def test_identify_takes_a_bare_module_and_leaves_it_as_it_was():
    module = Looped()
    assert analysis.identify(module, dim=3, count=20).best == "gradient_descent"
    assert module.dropout.training
    with pytest.raises(ValueError, match="fails on prompts with dim = 20"):
        analysis.identify(module)


@pytest.mark.parametrize("points", [1, 2, 7])
def test_interleaved_tokens_give_the_package_s_own_readouts(points):
    own = models.build(models.Architecture(3, 7, layers=2, width=8, heads=2, mlp_width=8))
    probed = models.Probed(own, ["blocks.1", "blocks.0"], dim=3, points=points)
    x, y = P.x[:, :points], P.y[:, :points]
    for model in (own, probed):
        training.fit_readouts(model, x, y)
    np.testing.assert_allclose(probed.predict_layers(x, y), own.predict_layers(x, y), atol=1e-5)


class Uneven(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(3, 5), nn.Linear(5, 1)

    def forward(self, x, y):
        return self.second(self.first(x).relu_())[..., 0]


def test_layers_may_differ_in_width_and_work_in_place():
    probed, x = models.Probed(Uneven(), ["first", "second"], dim=3, points=7), torch.tensor(P.x)
    first, second = probed.hidden_states(x.float(), torch.tensor(P.y).float())
    torch.testing.assert_close(first, probed.module.first(x.float()))
    assert (second.shape, second[..., 1:].any()) == ((60, 7, 5), False)


@pytest.mark.slow
@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("optimiser", ["muon", "adam"])
def test_train_changes_the_module_itself(bare, optimiser):
    module = Looped(lr=0.0)
    module.dropout.p = 0
    probed = models.Probed(module, ["step"], dim=3, points=7)
    plan = recipe(probed.architecture, optimiser=optimiser)
    trained = training.train(plan, model=module if bare else probed, progress=False)
    assert module.lr > 0.05
    assert trained.metadata["metrics"]["error"] < 0.4
    assert trained.predict_layers(P.x, P.y).shape == (1 if bare else 4, 60, 7)


def test_a_wrapped_transformer_trains_to_the_weights_of_the_package_s_own():
    plan = recipe(models.Architecture(3, 7, layers=2, width=8, heads=2, mlp_width=8), steps=5)
    probed = models.Probed(
        models.build(plan.architecture), ["blocks.0", "blocks.1"], dim=3, points=7
    )
    training.train(plan, model=probed, progress=False)
    own = training.train(plan, progress=False)
    torch.testing.assert_close(list(probed.parameters()), list(own.parameters()))


class Transposed(Uneven):
    def forward(self, x, y):
        return self.second(self.first(x.transpose(0, 1))).transpose(0, 1)[..., 0]


class Column(Uneven):
    def forward(self, x, y):
        return super().forward(x, y)[..., None]


SIZES = models.Sizes(3, 7, 1, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: models.Probed(Uneven, ["first"], dim=3, points=7), "must be a torch.nn.Module"),
        (lambda: models.Probed(Uneven(), ["frist"], dim=3, points=7), "among first, second"),
        (lambda: models.Probed(Uneven(), "first", dim=3, points=7), "must be a list"),
        (lambda: models.Probed(Uneven(), ["first"], dim=4, points=7), "fails with dim = 4"),
        (lambda: models.Probed(Looped(), ["spare"], dim=3, points=7), "never calls spare"),
        (lambda: models.Probed(Transposed(), ["first"], dim=3, points=2), "'first' must return"),
        (lambda: models.Probed(Column(), ["first"], dim=3, points=7), r"got \(2, 7, 1\)"),
        (lambda: training.fit_readouts(Uneven(), P.x, P.y), "models.Probed"),
        (lambda: training.train(Uneven()), "model=module"),
        (lambda: training.train(recipe(SIZES), model=Uneven(), out="a"), "torch.save"),
        (lambda: training.train(recipe(SIZES)), "model="),
        (lambda: training.train("lstm", model=models.load("transformer-wide")), "dim = 20"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=message):
        call()
