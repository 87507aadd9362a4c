"""Studies too long for a chapter's minute: the chapter holds the code; the results ship here."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from icl_support import _files
from icl_support.book import session

_FOLDER = Path(__file__).parent
_VERSION = 1


def shipped_table(
    name: str,
    run: Callable[..., pd.DataFrame],
    jobs: Sequence[Mapping[str, Any]],
    *,
    recipe: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Return the rows of `run(**job)` for every job, from the book's stored runs where it has them.

    In a reader's notebook, a job that is not stored is run. Stored jobs are never run, so after a
    change to `run` itself, call it directly.

    Args:
        name: The table's name.
        run: Returns a data frame of numbers, text or lists. No seed in it may follow `SEED`.
        jobs: Its keyword arguments, as numbers and text. They become columns too.
        recipe: Other settings that `run` reads, as JSON data. Only runs under these count.

    Raises:
        ValueError: In the build or the tests, a job is not stored.
    """
    path = _FOLDER / f"{name}.json"
    file, recipe = json.loads(path.read_bytes()) if path.exists() else {}, dict(recipe or {})
    same = all(recipe.get(key) == value for key, value in file.get("recipe", {}).items())
    stored = file.get("runs", []) if same else []
    making = os.environ.get("ICL_MAKE_TABLE") == name
    frames = []
    for job in map(dict, jobs):
        columns = next((entry["columns"] for entry in stored if entry["job"] == job), None)
        if columns is None:
            if session.mode() != "live" and not making:
                fault = f"lacks the job {job}" if same else "is from another recipe"
                raise ValueError(f"the table {name} {fault}; run: make table NAME={name}")
            columns = run(**job).map(_rounded).to_dict("list")
            stored.append({"job": job, "columns": columns})
            if making:  # after every job, so that a kill loses one at most
                _save(path, recipe, stored)
        frames.append(pd.DataFrame(columns).assign(**job))
    return pd.concat(frames, ignore_index=True)


def _save(path: Path, recipe: dict[str, Any], runs: list[dict[str, Any]]) -> None:
    lines = ",\n".join(json.dumps(run, ensure_ascii=False) for run in runs)  # a job a line
    head = f'"version": {_VERSION}, "recipe": {json.dumps(recipe)}'
    _files.replace(path, f'{{{head}, "runs": [\n{lines}\n]}}\n'.encode())


def _rounded(value: object) -> object:
    return float(f"{value:.5g}") if isinstance(value, float) else value
