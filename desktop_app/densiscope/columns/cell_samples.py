"""Judging a column by an even sample of its cells."""

from __future__ import annotations

from typing import TYPE_CHECKING

from densiscope.api import Table

if TYPE_CHECKING:
    import polars as pl

_SIZE = 1000
_MOST = 0.8


def sample_of(column: pl.Series, size: int = _SIZE) -> pl.Series:
    return column if len(column) < size else column.gather_every(len(column) // size + 1)


def as_text(column: pl.Series) -> pl.Series:
    """A column's cells as text. Durations, which polars cannot cast, are written as in ISO 8601."""
    import polars as pl

    return column.dt.to_string("iso") if column.dtype == pl.Duration else column.cast(pl.String)


def filled_texts(column: pl.Series) -> pl.Series:
    """A sample of a column's cells as trimmed text, without those that are missing."""
    texts = as_text(sample_of(column.drop_nulls())).str.strip_chars()
    return texts.filter(~texts.str.contains(Table.MISSING))


def mostly(flags: pl.Series) -> bool:
    """Whether at least 80% of the flags are true. Nulls count as false, and no flags give False."""
    return len(flags) > 0 and flags.sum() >= _MOST * len(flags)


def variety(column: pl.Series) -> float:
    """Return the share of distinct values in a sample of the column."""
    sample = sample_of(column)
    return sample.n_unique() / max(len(sample), 1)
