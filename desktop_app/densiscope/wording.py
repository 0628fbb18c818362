"""Phrases that the window and the command line share."""

from collections.abc import Iterator, Sequence

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Result, Table
from densiscope.pipeline import Run
from densiscope.settings import Settings


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rounded(value: float, digits: int = 4) -> str:
    """To some significant digits, and with no exponent at everyday sizes such as 61750."""
    return f"{float(f'{value:.{digits}g}'):.12g}"


def listed(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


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
        numbers = ", ".join(str(row + 1) for row in rows[:most]) + ", …" * (len(rows) > most)
        yield f"Excluded {counted(len(rows), 'row')} ({numbers}) because {reason}."


def row_name(table: Table, columns: tuple[str, ...], name_column: str | None, row: int) -> str:
    """Its name, or else its position where that is short, or else its number."""
    if name_column and (name := table.cells[name_column][row]) is not None:
        return f"“{name!s:.40}”"
    if 0 < len(columns) <= 3 and set(columns) <= set(table.numbers.columns):
        values = [table.numbers[column][row] for column in columns]
        if None not in values:
            texts = [f"{value:.7g}" for value in values]
            return f"({(',' if max(map(len, texts)) < 3 else ', ').join(texts)})"
    return f"row {row + 1:,}"


def describe_row(table: Table, result: Result | None, row: int, columns: Sequence[str]) -> str:
    heading = f"Row {row + 1:,}"
    lines = [
        f"{name}: {'' if (cell := table.cells[name][row]) is None else cell!s:.80}"
        for name in columns
    ]
    if result:
        label, role = int(result.labels[row]), "core" if result.core[row] else "border"
        heading += {NOISE: ": noise", EXCLUDED: ": excluded"}.get(
            label, f": cluster {label}, {role}"
        )
        lines += [
            f"{name}: {v[row] if v.dtype == bool else f'{v[row]:.4g}'}"
            for name, v in result.extras.items()
        ]
    return "\n".join([heading, *lines])


def describe_settings(settings: Settings, *, in_full: bool = False) -> str:
    values = [
        f"{'MinPts' if name == 'min_samples' else name} "
        f"{rounded(value) if isinstance(value, float) else value}"
        for name, value in settings.parameters.items()
        if in_full or name in ("eps", "min_samples")
    ]
    return ", ".join([settings.algorithm, *[settings.metric] * in_full, *values])
