"""Test which algorithm a model runs.

Compare every layer of a model with known solvers of linear regression.
"""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from icl_support import _checks, _tables, analysis, book, data, models, training
from icl_support.analysis.identification.report import comparison
from icl_support.analysis.learner import Learner
from icl_support.models.predictor import training_prompts

_READOUT_PROMPTS = 1024


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint",
        nargs="+",
        help="a shipped model such as transformer, a file from icl train, or a state.pt from Garg "
        "et al.'s or Fu et al.'s code with its config.yaml beside it; several are compared",
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--figure", metavar="FILE", help="also draw it, as .png, .svg or .pdf")
    parser.add_argument(
        "--final", action="store_true", help="test the model's own output, not each layer's readout"
    )
    parser.add_argument(
        "--symmetric",
        action="store_true",
        help="average over rotations, orders and signs of each prompt first; takes some minutes",
    )
    parser.add_argument(
        "--pool", action="store_true", help="they are seeds of one model: also judge their pace"
    )
    add_prompt_options(parser)


def add_prompt_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options that choose the prompts."""
    parser.add_argument("--noise", type=float, help="label noise σ (default: as in training)")
    parser.add_argument(
        "--condition",
        type=float,
        help="variance of half the input directions; the rest have 1 (default: as in training)",
    )
    parser.add_argument("--points", type=int, help="points a prompt (default: the model's most)")
    parser.add_argument(
        "--count", type=int, default=100, help="prompts that choose, and that score (default: 100)"
    )
    parser.add_argument("--seed", type=int, default=0, help="seeds the prompts (default: 0)")


def writer(flag: str, name: str, suffixes: Sequence[str], function: str) -> tuple[Path, Any]:
    """Return a path and the function of `book` that writes it, having checked what could fail."""
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{flag} must end in {_tables.joined(suffixes, 'or')}, got {name!r}")
    if not path.parent.is_dir():
        raise ValueError(f"{flag} must be in a folder that exists, got {name!r}")
    with _checks.extra("book", flag):
        return path, getattr(book, function)


def run(args: argparse.Namespace) -> None:
    if args.figure is not None:
        path, save = writer("--figure", args.figure, (".png", ".svg", ".pdf"), "save_report")
    # A bad name or option is found before any model is tested.
    tests = {name: prepare(name, models.load(name), args)[0] for name in args.checkpoint}
    if args.pool and (len(tests) < 2 or args.final or args.json):
        raise ValueError("--pool needs two checkpoints or more, and neither --final nor --json")
    reports = {name: test() for name, test in tests.items()}
    result: Any = reports
    if len(args.checkpoint) == 1:
        (result,) = reports.values()
        print(result.to_json() if args.json else result)
    elif args.json:
        print(json.dumps({name: report.to_dict() for name, report in reports.items()}, indent=2))
    else:
        print(comparison(reports))
    if args.figure is not None:
        save(result, path)
        _progress(f"Saved {args.figure}")
    if args.pool:
        print(f"\n{analysis.pool_seeds(r.staircase for r in reports.values() if r.staircase)}")


def prepare(
    name: str, model: "models.Regressor", args: argparse.Namespace
) -> tuple[Callable[[], analysis.Report], dict[str, Any]]:
    """Check the options against one model. Return what tests it, and the kind of prompt."""
    _checks.integer("--count", args.count, 20)
    _checks.integer("--seed", args.seed)
    trained, most = training_prompts(model), model.architecture.points
    if trained["unlike"]:
        raise ValueError(
            f"identify draws plain linear regression with Gaussian inputs, which {name} did not "
            f"learn: {'; '.join(trained['unlike'])}. To test it on those all the same, call "
            "analysis.identify from Python"
        )
    noise = None if args.noise is None else _checks.number("--noise", args.noise)
    points = most if args.points is None else _checks.integer("--points", args.points, 3)
    if points > most:
        raise ValueError(f"--points must be at most the context of {name}, {most}; got {points}")
    spectrum, condition = None, trained["condition"]
    if args.condition is not None:
        condition = _checks.number("--condition", args.condition, positive=True)
        spectrum = data.two_level_spectrum(model.dim, condition)
        if "variance" in model.metadata.get("prompts", {}):
            spectrum *= trained["variance"] / spectrum.mean()
    prompts = Learner(model).choose_prompts(None, points, noise, spectrum)
    scale = trained["label_scale"]

    def test() -> analysis.Report:
        for note in trained["notes"] + [f"labels are multiplied by {scale:.3g}"] * (scale != 1):
            _progress(f"Note on {name}: {note}")
        if not args.final and not model.readouts.any():
            _progress(f"{name} has no readouts; fitting them on {_READOUT_PROMPTS} other prompts")
            apart = data.sample_prompts(_READOUT_PROMPTS, **prompts, seed=(args.seed, 1))
            training.fit_readouts(model, apart.x, scale * apart.y)
        what = "the output" if args.final else f"{model.architecture.layers} layers"
        _progress(
            f"Testing {what} of {name} with dim = {model.dim}, points = {points}, "
            f"noise = {prompts['noise']:g} and condition = {condition:g}"
        )
        return analysis.identify(
            model.predict if args.final else model.predict_layers,
            **prompts,
            count=args.count,
            seed=args.seed,
            symmetric=args.symmetric,
        )

    return test, prompts


def _progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
