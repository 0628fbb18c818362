"""The steps from a file's table to the table that is clustered, and back from its rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from densiscope.api import NONE, Array, Flags, InputError, Ints, Table, stage
from densiscope.columns.column_choice import resolve, withheld
from densiscope.expressions.formulas import NamedFormulas
from densiscope.filter.row_filter import FILTERED_OUT, columns_in, rows_where

if TYPE_CHECKING:
    from densiscope.shape.formula_compilers import Baseline


class Shape(NamedTuple):
    """The settings that decide a table's rows and columns. `where` counts only with `per`."""

    derive: NamedFormulas = ()
    where: str = ""
    per: str | None = None
    summaries: NamedFormulas = ()

    @property
    def is_plain(self) -> bool:
        return self == Shape()

    def source_columns(self, table: Table) -> list[str]:
        """The columns of the file's table that these settings read."""
        formulas = [self.where, *(formula for _, formula in (*self.derive, *self.summaries))]
        names = [name for formula in formulas for name in columns_in(table, formula)]
        if self.per in table.columns:
            names.append(str(self.per))
        return list(dict.fromkeys(names))


@dataclass(frozen=True, eq=False)
class Shaping:
    """A table at each step of its shaping.

    `source` is the file's table, `derived` has the derived columns too, and `table` is what is
    clustered. With `per`, `keys` has the row of `table` for each source row, or `NONE` for the rows
    that `left_out` lists by reason. `shape` has the key's full name and the summaries in use.
    """

    shape: Shape
    source: Table
    derived: Table
    table: Table
    baseline: Baseline | None = None
    derived_baseline: Baseline | None = None  # Without the summaries' figures.
    keys: Ints | None = None
    left_out: Mapping[str, Ints] = field(default_factory=dict)

    @classmethod
    def plain(cls, table: Table) -> Shaping:
        return cls(Shape(), table, table, table)

    def spread(self, values: Array, missing: Any) -> Array:
        """Turn a value for each clustered row into one for each source row."""
        return spread(values, self.keys, missing)

    def keys_of(self, rows: Flags) -> Flags:
        """Flag the clustered rows that stand for any of some source rows."""
        return (
            np.isin(np.arange(len(self.table)), self.keys[rows]) if self.keys is not None else rows
        )

    def gathered(self, values: Array) -> Array:
        """Turn a value for each source row into one for each clustered row, by a key's last row."""
        if self.keys is None:
            return values
        found, is_used = np.empty(len(self.table), values.dtype), self.keys != NONE
        found[self.keys[is_used]] = values[is_used]
        return found


def spread(values: Array, keys: Ints | None, missing: Any) -> Array:
    """Return the value of each source row's key, and `missing` for a row that has no key."""
    if keys is None:
        return values
    return np.append(values, np.array([missing]).astype(values.dtype))[keys]


def shape_table(
    source: Table, shape: Shape, known: Iterable[Shaping] = (), baseline: Baseline | None = None
) -> Shaping:
    """Derive the columns, and with `per` filter the rows and summarise them.

    `known` are other shapings of the same table, whose derived columns may be used again.
    `baseline` is that of an earlier table, for rows that are to be labelled by its run.
    """
    from densiscope.shape.derived_columns import with_derived
    from densiscope.shape.formula_compilers import Baseline

    if shape.summaries and not shape.per:
        raise InputError("`summaries` needs `per`, which names the column to summarise by.")
    stage("Shaping the table")
    may_be_empty = baseline is not None  # New rows that are all left out are merely excluded.
    alike = next((each for each in known if each.shape.derive == shape.derive), None)
    baseline = (baseline or (alike and alike.derived_baseline) or Baseline()).copy()
    if alike:
        derived = alike.derived
    else:
        derived = with_derived(source, shape.derive, baseline) if shape.derive else source
    shaping = Shaping(shape, source, derived, derived, baseline, baseline.copy())
    return _summarised(shaping, baseline, may_be_empty=may_be_empty) if shape.per else shaping


def _summarised(shaping: Shaping, baseline: Baseline, *, may_be_empty: bool) -> Shaping:
    from densiscope.shape.formula_compilers import parse_repeatable
    from densiscope.shape.key_summaries import Keys, summarised
    from densiscope.shape.usual_summaries import usual_summaries

    shape, table = shaping.shape, shaping.derived
    if table.matrix_column or table.is_distances:
        raise InputError("The rows of a matrix cannot be combined into one row per key.")
    name, *others = resolve(table, [str(shape.per)])
    if others:
        raise InputError(
            f"{shape.per!r} holds several numbers in each cell, so rows cannot be combined by it."
        )
    reasons: dict[str, Flags] = withheld(table)
    if shape.where:
        reasons[FILTERED_OUT] = ~rows_where(table, shape.where)
        parse_repeatable(table, shape.where)
    keys = Keys(table, name, ~np.logical_or.reduce(list(reasons.values())) if reasons else None)
    if not (len(keys) or may_be_empty):
        rows = "No row that meets the filter" if shape.where else "No row"
        raise InputError(f"{rows} has a value in {name!r}, so there is nothing to summarise.")
    left_out, is_listed = {}, np.zeros(len(table), bool)
    for reason, flags in (reasons | {f"{name} is empty": keys.is_missing}).items():
        if len(rows_left := np.flatnonzero(flags & ~is_listed)):
            left_out[reason], is_listed = rows_left, is_listed | flags
    formulas = shape.summaries or usual_summaries(keys)
    return replace(
        shaping,
        shape=shape._replace(per=name, summaries=formulas),
        table=summarised(keys, formulas, baseline),
        keys=keys.of_rows,
        left_out=left_out,
    )
