"""A column of the cluster table as numbers and texts, for colours, labels and charts."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from densiscope.api import Floats
from densiscope.columns.units import unit_for_spans
from densiscope.describe.findings import Findings
from densiscope.describe.run_record import RunRecord
from densiscope.engine.settings import RANK, Settings
from densiscope.engine.sources import Source
from densiscope.expressions.formulas import NamedFormulas
from densiscope.expressions.parser import parse
from densiscope.expressions.syntax_tree import ExpressionError, Form

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class ClusterValues:
    """A column's `cells`, the same as `numbers` with NaN for a gap, and how to write a cell.

    The numbers are in `unit`: percent for a rate, Unix seconds if they `are_dates`, and for lengths
    of time whichever unit suits them. A column of text has only NaN.
    """

    cells: pl.Series
    numbers: Floats
    write: Callable[[Any], str]
    unit: str = ""
    are_dates: bool = False

    @classmethod
    def of(cls, column: pl.Series, *, is_rate: bool = False) -> ClusterValues:
        import polars as pl

        from densiscope.describe.column_wording import writer_for

        write = writer_for(column, is_rate=is_rate)
        if column.dtype == pl.Duration:
            seconds = column.dt.total_microseconds() / 1e6
            unit, length = unit_for_spans(float(seconds.abs().median() or 0))  # type: ignore[arg-type]
            return cls(column, (seconds / length).to_numpy(), write, unit)
        if column.dtype.is_temporal():
            return cls(column, (column.dt.epoch("ms") / 1e3).to_numpy(), write, are_dates=True)
        if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            return cls(column, np.full(len(column), np.nan), write)
        numbers = column.cast(pl.Float64).to_numpy()
        if is_rate or column.name.split(" ")[-1] == "share":
            return cls(column, numbers * 100, write, "%")
        return cls(column, numbers, write)

    @property
    def title(self) -> str:
        return self.cells.name

    def text(self, line: int) -> str:
        return self.write(self.cells[int(line)])


# A run's labels never change, so each column is computed once for the plot and its charts.
_kept: WeakKeyDictionary[RunRecord, dict[object, ClusterValues | None]] = WeakKeyDictionary()


def cluster_values(source: Source, record: RunRecord, name: str) -> ClusterValues | None:
    """Return the measure or the cluster table's column of that name, or None if there is none.

    It has a line for each cluster by number, then for the noise, then for all rows.
    """
    run, known = record.run, _kept.setdefault(record, {})
    if (key := (name, run.settings.measures, run.settings.rank_by)) not in known:
        column = Findings(source, run).measures.column(name)
        is_rate = column is not None and column.name in rates_among(run.settings.measures)
        known[key] = None if column is None else ClusterValues.of(column, is_rate=is_rate)
    return known[key]


def rates_among(measures: NamedFormulas) -> set[str]:
    """Return the names of the measures that are rates, which read best as percentages."""
    names = set()
    for name, formula in measures:
        with suppress(ExpressionError):  # It may be half typed.
            if (node := parse(formula)).form is Form.CALL and node.word == "rate":
                names.add(name)
    return names


def usual_measures(settings: Settings, *, has_density: bool) -> list[str]:
    """Return the names to offer for colouring and labelling clusters."""
    names = [RANK, *(name for name, _ in settings.measures), "size"]
    return list(dict.fromkeys([*names, "density"] if has_density else names))
