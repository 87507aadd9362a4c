"""Each chapter as a reader's notebook, against its budgets.

Run `python -m benchmarks.book` on an idle machine.
"""

import argparse
import json
import time

from nbclient import NotebookClient
from nbformat import NotebookNode, v4

from icl_support.book.export import notebooks

BUDGETS = {"seconds": 60, "MB": 1000, "slider ms": 1000}
# Runs last in the chapter's kernel: moves every live control to both ends.
PROBE = """
import gc, json, resource, sys, time, ipywidgets

kinds, slowest = (ipywidgets.SelectionSlider, ipywidgets.Dropdown), 0.0
megabytes = resource.getrusage(0).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
probe_start = time.perf_counter()
for control in [thing for thing in gc.get_objects() if type(thing) in kinds]:
    for end in (0, len(control.options) - 1):
        start = time.perf_counter()
        control.index = end
        slowest = max(slowest, time.perf_counter() - start)
probe = time.perf_counter() - probe_start
print(json.dumps({"MB": megabytes, "slider ms": 1000 * slowest, "probe": probe}))
"""


def chapter(notebook: NotebookNode) -> dict[str, float]:
    """Run a notebook in a fresh kernel, and return what it took, the kernel's start included."""
    notebook.cells.append(v4.new_code_cell(PROBE))
    start = time.perf_counter()
    NotebookClient(notebook, timeout=None).execute()
    seconds = time.perf_counter() - start
    if "With its own settings" in json.dumps(notebook):
        raise AssertionError("a card's verdict differs from the book's")
    measured = json.loads("".join(out.get("text", "") for out in notebook.cells[-1].outputs))
    return {"seconds": seconds - measured.pop("probe"), **measured}


def main() -> None:
    """Print a Markdown table. Each figure is followed by its share of the budget."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", help="such as newton/by_hand; by default, all")
    args = parser.parse_args()
    pages = notebooks.export()
    if unknown := set(args.pages) - set(pages):
        parser.error(f"no such page: {', '.join(sorted(unknown))}")
    print(f"| Chapter | {' | '.join(BUDGETS)} |\n|---|---|---|---|")
    for page in args.pages or pages:
        if any(cell.cell_type == "code" for cell in pages[page].cells):
            took = chapter(pages[page])
            cells = [f"{took[key]:.0f} ({took[key] / most:.0%})" for key, most in BUDGETS.items()]
            print(f"| {page} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
