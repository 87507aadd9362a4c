"""Keeping work within memory: refusing what cannot fit, and cutting the rest into chunks."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

CHUNK_FLOATS = 2**17  # 1 MB: a chunk's working arrays stay in cache


def total() -> float:
    """Return the bytes that this process may use."""
    if not hasattr(os, "sysconf"):  # Windows, where NumPy's own MemoryError comes at once
        return math.inf
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *_container_limits()])


def require(what: str, floats: int) -> None:
    """Refuse a request for more float64 numbers than the machine could hold, free or not."""
    if 8 * floats > (have := total()):
        raise ValueError(
            f"{what} would take {8 * floats / 1e9:,.1f} GB, and this machine has "
            f"{have / 1e9:,.1f} GB; ask for less at a time"
        )


@cache
def _container_limits(root: Path = Path("/")) -> list[int]:
    """Return the bytes that Linux control groups allow, as set by Docker, Binder and Slurm."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return []
    limits = []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers not in ("", "memory"):  # version 2, and version 1
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            file = root / "sys/fs/cgroup" / controllers / folder / name
            with suppress(OSError, ValueError):  # no such group here, or its limit is "max"
                limits.append(int(file.read_text()))
    return limits


def chunks(count: int, floats: int) -> Iterator[slice]:
    """Split `count` items, whose largest working array has `floats` numbers each, into chunks."""
    size = max(CHUNK_FLOATS // max(floats, 1), 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
