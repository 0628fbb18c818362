"""A quick summary of one column: its share of missing values, and a histogram."""

from dataclasses import dataclass, replace

import numpy as np

from densiscope.api import Floats, Kind, Table
from densiscope.columns.column_choice import measurable_columns, shown_numbers
from densiscope.columns.values import texts_of

_MOST_ROWS = 20_000
_BARS = 16


@dataclass(frozen=True)
class ColumnFacts:
    """`gap_share` is the share of rows with no value, and `bars` a histogram's counts.

    The bars of a column of words are its commonest values. A long table is judged by a sample.
    """

    gap_share: float
    bars: tuple[int, ...]


def facts_of(table: Table, name: str) -> ColumnFacts:
    import polars as pl

    step = 1 + len(table) // _MOST_ROWS
    cells = table.cells[name].gather_every(step)
    numbers = [table.numbers[name].gather_every(step)] if name in table.numbers else []
    column = replace(table.columns[name], clock=None)
    sample = Table(
        cells.to_frame(), pl.DataFrame(numbers), options=table.options, columns={name: column}
    )
    if measurable_columns(sample):
        values = shown_numbers(sample, name).to_numpy()
        known = values[np.isfinite(values)]
        filled, bars = len(known), _histogram(known)
    elif column.kind in (Kind.CATEGORY, Kind.TEXT) and cells.dtype not in (pl.Binary, pl.Object):
        counts = texts_of(sample, name).drop_nulls().unique_counts().sort(descending=True)
        filled, bars = int(counts.sum()), counts.head(_BARS).to_list()
    else:
        filled, bars = cells.count(), []
    return ColumnFacts(1 - filled / len(cells) if len(cells) else 0.0, tuple(bars))


def _histogram(values: Floats) -> list[int]:
    """A bar for each value if there are few. Outliers go into the end bars."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > _BARS:
        low, high = np.quantile(values / 2, [0.005, 0.995])  # Halved, so that no span overflows.
        places = (np.clip(values / 2, low, high) - low) / (high - low or 1) * _BARS
        counts = np.bincount(np.minimum(places.astype(int), _BARS - 1), minlength=_BARS)
    return [int(count) for count in counts]
