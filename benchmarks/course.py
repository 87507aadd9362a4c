"""Take made-up classes of 30 and 300 from a Canvas ZIP to a filled gradebook, and check every row.

    python -m benchmarks.course [--size 300]

The assignment has one coding question and a derivation. Each class is graded, marked, graded again
and exported, with two jobs. The larger may take 12 times as long as the smaller, and 1.5 times as
long as it takes release 18baafd, which is read from git and confines nothing.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
import zipfile
from copy import deepcopy
from functools import partial
from pathlib import Path

from benchmarks.grading import ROOT, Notebook, classroom, graded_cells, worked

SOURCES = Path(__file__).with_name("one_question")
KINDS = [
    "right",
    "wrong",
    "late",
    "renamed",
    "right",
    "import",
    "stray text",
    "pdf",
    "absent",
    "idle",
]
NAMES = [
    "Lee, Ann",
    "Müller, Zoë",
    "O'Neil, Sam",
    "王, 芳",
    "de la Cruz, Ana",
    "Lee, Ann",
    "Roy, Jo",
]
COLUMN, RELEASE = "Warm-up (501)", "18baafd"
GROWTH, SLOWDOWN = 12, 1.5


def command(root: Path, *arguments: object) -> str:
    """Run a command on the one-question assignment, and return what it printed."""
    result = classroom(*arguments, "--sources", SOURCES, root=root)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def notebook(kind: str, blank: Notebook, good: Notebook, number: int) -> Notebook:
    """Return what a student of this kind hands in. No two of them are the same."""
    made = deepcopy(blank if kind == "idle" else good)
    answer = next(cell for cell in made["cells"] if cell["id"].endswith("-answer"))
    (written,) = graded_cells(made, written=True)
    if kind != "idle":
        answer["source"] += f"\n# student {number}"
    if kind == "wrong":
        answer["source"] = answer["source"].replace("return", "return 1 +")
    elif kind == "import":
        answer["source"] = f"import only_at_home\n{answer['source']}"
    elif kind == "stray text":
        made["cells"].insert(-1, {"cell_type": "markdown", "source": written["source"]})
        written["source"] = "YOUR ANSWER HERE"
    return made


def make_course(folder: Path, size: int, blank: Notebook, good: Notebook) -> dict[str, str]:
    """Write submissions.zip and gradebook.csv as Canvas does, and return each id's kind."""
    kinds = {str(7000 + n): KINDS[n % len(KINDS)] for n in range(size)}
    rows = [
        [
            "Student",
            "ID",
            "SIS User ID",
            "SIS Login ID",
            "Section",
            "Quiz (500)",
            COLUMN,
            "Final Score",
        ],
        ["", "", "", "", "", "", "Manual Posting", ""],
        ["    Points Possible", "", "", "", "", "10.00", "4.00", "(read only)"],
    ]
    with zipfile.ZipFile(folder / "submissions.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for n, (lms_id, kind) in enumerate(kinds.items()):
            name = NAMES[n % len(NAMES)]
            rows.append([name, lms_id, f"00{n}", f"user{n}", "A", "7.50", "", "75.00"])
            start = "".join(filter(str.isalnum, name.lower())) + "_LATE" * (kind == "late")
            file = {"pdf": "scan.pdf", "renamed": "3_my work-1.ipynb"}.get(kind, "warmup.ipynb")
            content = "%PDF" if kind == "pdf" else json.dumps(notebook(kind, blank, good, n))
            if kind != "absent":
                archive.writestr(f"{start}_{lms_id}_{90000 + n}_{file}", content)
    save(folder / "gradebook.csv", rows)
    return kinds


def load(path: Path) -> list[list[str]]:
    """Return a CSV file's lines."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def save(path: Path, rows: list[list[str]]) -> None:
    """Write a CSV file."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)


def week(folder: Path, size: int, root: Path = ROOT) -> tuple[float, list[str]]:
    """Return the seconds from the ZIP to the upload, and each way in which a row is wrong."""
    run = partial(command, root)
    blank, source = (
        json.loads(Path(run(name, folder / name).strip()).read_bytes())
        for name in ("release", "solutions")
    )
    kinds = make_course(folder, size, blank, worked(blank, source))
    grades, upload, start = folder / "grades.csv", folder / "upload.csv", time.monotonic()
    run("grade", folder / "submissions.zip", "--out", grades, "--jobs", 2)
    headings, *lines = load(grades)
    rows, faults = [dict(zip(headings, line, strict=True)) for line in lines], []
    for row in rows:  # the instructor marks the derivations, and leaves the reviews for later
        kind = kinds[row["lms_id"]]
        if ("review" in row["needs_human"]) != (kind in ("import", "stray text", "pdf")):
            faults.append(f"{row['lms_id']}, {kind}: needs_human is {row['needs_human']!r}")
        if ("late" in row["notes"]) != (kind == "late"):
            faults.append(f"{row['lms_id']}, {kind}: notes are {row['notes']!r}")
        if "derivation" in row["needs_human"]:
            row["derivation"] = str(int(row["lms_id"]) % 301 / 100)  # a mark of their own
    save(grades, [headings, *(list(row.values()) for row in reversed(rows))])
    run("grade", folder / "submissions.zip", "--out", grades, "--jobs", 2)
    run("export", grades, "--into", folder / "gradebook.csv", "--out", upload)
    seconds = time.monotonic() - start

    wanted = load(folder / "gradebook.csv")
    for line in wanted[3:]:
        mark = int(line[1]) % 301 / 100
        totals = dict.fromkeys(["right", "late", "renamed"], 1 + mark) | {"wrong": mark, "idle": 0}
        line[wanted[0].index(COLUMN)] = (
            f"{totals[kind]:g}" if (kind := kinds[line[1]]) in totals else ""
        )
    pairs = zip(load(upload), wanted, strict=True)
    return seconds, faults + [f"{got}, and not {line}" for got, line in pairs if got != line]


def measure(label: str, root: Path, size: int) -> tuple[float, int]:
    """Print a week with the classroom at `root`, and return its seconds and its faults."""
    with tempfile.TemporaryDirectory() as scratch:
        seconds, faults = week(Path(scratch), size, root)
    summary = f"A class of {size}, {label}: {seconds:.0f} s, {len(faults)} faults."
    print(*faults, summary, sep="\n", flush=True)
    return seconds, len(faults)


def main() -> int:
    """Run the benchmark, and return 1 if a row is wrong or a ratio is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=300, help="of the larger class")
    size = parser.parse_args().size
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=earlier, check=True)
        runs = [("now", ROOT, size // 10), ("now", ROOT, size), (RELEASE, Path(earlier), size)]
        (small, large, before), faults = zip(*(measure(*run) for run in runs), strict=True)
    print(f"Ten times the class: {large / small:.1f}×, against at most {GROWTH}×.")
    print(f"Now against {RELEASE}: {large / before:.2f}×, against at most {SLOWDOWN}×.")
    return int(any(faults) or large > GROWTH * small or large > SLOWDOWN * before)


if __name__ == "__main__":
    sys.exit(main())
