"""CI and the cold build of the last commit, beside those of a release.

Run `python -m benchmarks.build` on an idle machine. It takes about an hour. Each commit gets a
fresh clone in `--folder`, and one that has been timed there is not timed again.
"""

import argparse
import json
import shutil
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
RELEASE = "18baafd"
TARGET_MINUTES = {"CI": 20, "Cold build": 5}


def timed(command: list[str], clone: Path) -> float:
    """Run a command in a clone, and return its minutes of wall time."""
    start = time.perf_counter()
    with clone.with_suffix(".log").open("ab") as log:
        if subprocess.run(command, cwd=clone, stdout=log, stderr=log).returncode:
            raise SystemExit(f"{' '.join(command)} failed; see {log.name}")
    return (time.perf_counter() - start) / 60


def measure(revision: str, folder: Path) -> dict[str, float]:
    """Time `.ci/run` from nothing, and then `make book` with the set-up done but no cache."""
    commit = subprocess.check_output(["git", "rev-parse", "--short", revision], cwd=ROOT, text=True)
    clone = folder / commit.strip()
    saved = clone.with_suffix(".json")
    if not saved.exists():
        shutil.rmtree(clone, ignore_errors=True)
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", clone.name], cwd=clone, check=True)
        times = {"CI": timed(["bash", ".ci/run"], clone)}
        shutil.rmtree(clone / "_build")
        times["Cold build"] = timed(["make", "book"], clone)
        saved.write_text(json.dumps(times))
    return json.loads(saved.read_text())


def main() -> None:
    """Print a Markdown table, in minutes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "runs/build-times")
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    then, now = measure(RELEASE, folder), measure("HEAD", folder)
    print(f"| Minutes | At {RELEASE} | Now | Ratio | Target |\n|---|---|---|---|---|")
    for work, most in TARGET_MINUTES.items():
        old, new = then[work], now[work]
        verdict = "met" if new <= most else "missed"
        print(f"| {work} | {old:.1f} | {new:.1f} | {old / new:.2f}× | {most}: {verdict} |")


if __name__ == "__main__":
    main()
