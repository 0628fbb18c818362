"""Phrases that the window and the command line share."""

from collections.abc import Iterator

import numpy as np

from densiscope.api import NOISE
from densiscope.pipeline import Run


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def share(part: int, whole: int) -> str:
    """A percentage that is 0 or 100 only when it is exactly so."""
    if 0 < part < whole / 100:
        return "<1%"
    return ">99%" if whole > part > whole * 0.99 else f"{part / max(whole, 1):.0%}"


def outcome(run: Run) -> str:
    excluded = sum(map(len, run.exclusions.values()))
    used, noise = len(run.result.labels) - excluded, np.count_nonzero(run.result.labels == NOISE)
    parts = [
        counted(used, "point"),
        counted(run.result.cluster_count, "cluster"),
        f"{noise:,} noise ({share(int(noise), used)})",
        *([f"{excluded:,} excluded"] if excluded else []),
        f"{run.seconds:.2f} s" if run.seconds >= 0.01 else "under 0.01 s",
    ]
    return ", ".join(parts)


def excluded_lines(run: Run, most: int = 5) -> Iterator[str]:
    for reason, rows in run.exclusions.items():
        listed = ", ".join(str(row + 1) for row in rows[:most]) + ", …" * (len(rows) > most)
        yield f"Excluded {counted(len(rows), 'row')} ({listed}) because {reason}."
