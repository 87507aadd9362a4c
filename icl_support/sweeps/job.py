"""The process that carries out one run: a job as JSON on stdin, and its outcome on stdout."""

import json
import os
import sys
import threading
import time
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

from icl_support import __version__, analysis, data, models, solvers, training
from icl_support.training import overrides


def pretrain(job: dict[str, Any]) -> dict[str, float]:
    """Pretrain Γ, and return its exact risk, the least possible, and their difference."""
    settings = job["settings"]
    dim, context = settings["dim"], settings["context"]
    if settings["spectrum"] == "power":
        h = data.power_spectrum(dim, settings["exponent"])
    elif settings["spectrum"] == "flat":
        h = data.flat_spectrum(dim)
    else:
        h = data.exponential_spectrum(dim)
    scales = {key: settings[key] for key in ("noise", "signal")}
    gamma = solvers.pretrain_gamma(
        h, context, settings["tasks"], lr=settings["lr"], seed=settings["seed"], **scales
    )
    least = analysis.least_risk(h, context, **scales)
    excess = analysis.excess_risk(gamma, h, context, **scales)
    return {"risk": least + excess, "least_risk": least, "excess_risk": excess}


def train(job: dict[str, Any]) -> dict[str, float]:
    """Train a model, or carry on with it, and return its final error."""
    recipe, out = overrides.recipe(job["settings"]), Path(job["checkpoint"])
    if out.exists():  # the run ended, but the sweep stopped before it heard
        model = models.load(out)
    else:
        model = training.train(
            recipe, out=out, device=job["device"], threads=job["threads"], progress=False
        )
    return {key: model.metadata["metrics"][key] for key in ("error", "standard_error")}


def _end_with_parent() -> None:
    """Watch standard input, and end this process once the parent closes it or is killed.

    On Windows, loading a compiled library can hang while a thread is reading standard input
    (numpy's issue 24290). So call this after the imports. For what loads later still, the thread
    reads a copy of the pipe, and standard input becomes the null device.
    """
    pipe = os.dup(0)
    with open(os.devnull, "rb") as null:
        os.dup2(null.fileno(), 0)

    def watch() -> None:
        os.read(pipe, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _main() -> None:
    job, start = json.loads(sys.stdin.readline()), time.perf_counter()
    # What has compiled parts: torch, through the loop, or NumPy's generators
    import_module("icl_support.training.loop" if job["kind"] == "train" else "numpy.random")
    _end_with_parent()
    outcome: dict[str, Any]
    try:
        if job["release"] != __version__:
            raise ValueError(
                f"the sweep has icl_support {job['release']}, the worker {__version__}"
            )
        with redirect_stdout(sys.stderr):
            outcome = {"metrics": (train if job["kind"] == "train" else pretrain)(job)}
    except (ValueError, OSError) as error:  # anything else exits with its traceback
        outcome = {"failure": str(error)}
    print(json.dumps(outcome | {"seconds": round(time.perf_counter() - start, 3)}))


if __name__ == "__main__":
    _main()
