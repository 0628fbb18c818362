"""Adding, moving and erasing the points of a small table. Each edit gives a new table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import (
    EPS,
    MIN_SAMPLES,
    NOISE,
    Array,
    Column,
    Flags,
    Floats,
    Ints,
    Kind,
    Position,
    Result,
    Role,
    Table,
)
from densiscope.columns.settling import EDITED
from densiscope.describe.cluster_colours import Colouring
from densiscope.engine.run import Run
from densiscope.engine.setting_changes import without_branches
from densiscope.engine.settings import UNREDUCED, Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.filter.row_filter import with_rows_renumbered
from densiscope.host.registry import Registry

if TYPE_CHECKING:
    import polars as pl

MOST_POINTS = 5000
BLANK_BOUNDS = (0.0, 100.0, 0.0, 75.0)
BLANK_SETTINGS = Settings(columns=("x", "y"), parameters={"eps": 5.0, "min_samples": 4})


def blank_table() -> Table:
    import polars as pl

    frame = pl.DataFrame(schema={"x": pl.Float64, "y": pl.Float64})
    return replace(
        Table.from_frame(frame),
        features=("x", "y"),
        columns=dict.fromkeys("xy", Column(Kind.NUMBER, Role.FEATURE)),
        position=Position("x", "y"),
    )


def why_not_sketch(pipeline: Pipeline, settings: Settings) -> str:
    """Return a sentence on why the table cannot be sketched on, or "" if it can."""
    table, columns, position = pipeline.table, settings.columns, pipeline.table.position
    if not settings.shape.is_plain:
        return (
            "Sketching edits the file's own rows. First remove any derived columns, and turn off "
            "One Row per Key."
        )
    if len(table) > MOST_POINTS:
        return f"Sketching takes up to {MOST_POINTS:,} rows, and this data has {len(table):,}."
    if table.matrix is not None or table.is_distances:
        return "Sketching needs two columns of numbers, and this data is a matrix."
    if len(table.numbers.columns) < 2:
        return "Sketching needs two columns of numbers, and this data has fewer."
    if len(columns) != 2:
        return (
            f"Sketching needs two columns, and this data is clustered on {len(columns):,}. "
            "Choose two under Columns."
        )
    for name in columns:
        column = table.columns[name]
        if column.kind is not Kind.NUMBER or name not in table.numbers:
            return f"Sketching needs plain numbers, and “{name}” holds something else."
        if column.made_from:
            return f"Sketching cannot change “{name}”, which is a part of “{column.made_from}”."
    if position and position.is_geometry and (position.shape or position.z):
        return "Sketching works only on 2-D points, and this data has shapes or heights."
    if settings.reduce != UNREDUCED:
        return "Sketching does not work on reduced columns. Set `reduce` to `none`."
    return ""


def pinned(settings: Settings, shown: Run | None, registry: Registry, eps: float) -> Settings:
    """Return the settings with all suggested values fixed, so that only edits change the clusters.

    Suggested values are taken from the `shown` run. If there is none, there are no points to
    suggest from, so a count gets the default MinPts, and eps gets `eps`, which is in the unit of
    the plot's axes.
    """
    settings = replace(without_branches(settings, registry), left_open=(), count=None)
    algorithm = registry.algorithms.get(settings.algorithm)
    if not algorithm or algorithm.deciding_parameter in (None, *settings.parameters):
        return settings
    deciding = next(p for p in algorithm.parameters if p.name == algorithm.deciding_parameter)
    metric = registry.metrics.get(settings.metric)
    is_on_axes = (
        settings.is_in_own_units and metric and (metric.unit is None or metric.is_geographic)
    )
    stand_in = MIN_SAMPLES.default if deciding.type is int else None
    if deciding.name == EPS.name and is_on_axes:
        stand_in = eps
    values = {deciding.name: stand_in if deciding.default is None else deciding.default}
    if shown and shown.settings.algorithm == settings.algorithm:
        used = shown.settings.parameters
        values |= {name: used[name] for name in (*shown.suggested, deciding.name) if name in used}
    known = {name: value for name, value in values.items() if value is not None}
    return replace(settings, parameters=known | dict(settings.parameters))


@dataclass(frozen=True, eq=False)
class Edit:
    """The points of a `source` table on two of its columns, as some strokes have left them.

    `rows` has each point's row in the source, in rising order. New points are numbered on from
    the source's end.
    """

    source: Table
    axes: tuple[str, str]
    rows: Ints
    positions: Floats

    @classmethod
    def of(cls, table: Table, axes: tuple[str, str]) -> Edit:
        return cls(table, axes, np.arange(len(table)), table.numbers[list(axes)].to_numpy())

    def equals(self, other: Edit) -> bool:
        return np.array_equal(self.rows, other.rows) and np.array_equal(
            self.positions, other.positions, equal_nan=True
        )

    def stand_in_for(self, row: int | None) -> int | None:
        """Return the index of a row's point, or of the point nearest to it if it was erased.

        If `row` is None, return the index of the first new point, or None if there is none.
        """
        is_it = self.rows >= len(self.source) if row is None else self.rows == row
        if is_it.any() or row is None or not len(self.rows):
            return int(is_it.argmax()) if is_it.any() else None
        was = self.source.numbers[list(self.axes)][row].to_numpy()
        return int(np.nan_to_num(np.hypot(*(self.positions - was).T), nan=np.inf).argmin())

    def added(self, positions: Floats) -> Edit:
        """Return the edit with points added, up to `MOST_POINTS` in all."""
        positions = positions[: max(0, MOST_POINTS - len(self.rows))]
        if not len(positions):
            return self
        first = max(len(self.source), self.rows.max(initial=-1) + 1)
        return replace(
            self,
            rows=np.append(self.rows, first + np.arange(len(positions))),
            positions=np.vstack([self.positions, positions]),
        )

    def moved(self, points: Ints, to: Floats) -> Edit:
        if np.array_equal(self.positions[points], to, equal_nan=True):
            return self
        positions = self.positions.copy()
        positions[points] = to
        return replace(self, positions=positions)

    def erased(self, points: Flags) -> Edit:
        if not points.any():
            return self
        return replace(self, rows=self.rows[~points], positions=self.positions[~points])

    def table(self) -> Table:
        """The edited table. Cells that no stroke touched stay as they were written."""
        import polars as pl

        source = self.source
        rows = pl.Series(self.rows).set(pl.Series(self.rows >= len(source)), None)
        cells, numbers = (
            pl.DataFrame([column.gather(rows) for column in frame])
            for frame in (source.cells, source.numbers)
        )
        for name, values in zip(self.axes, self.positions.T, strict=True):
            changed = np.flatnonzero(np.isfinite(values) & (values != numbers[name].to_numpy()))
            if len(changed):
                new = numbers[name].clone().scatter(changed, values[changed])
                cells = cells.with_columns(self._written(cells[name], new, changed))
                numbers = numbers.with_columns(new)
        notes = (EDITED,) if source.file_name and EDITED not in source.notes else ()
        # An erased row's text could be guessed from its vector, so the vectors are not carried on.
        return replace(
            source, cells=cells, numbers=numbers, notes=(*notes, *source.notes), text_vectors={}
        )

    def settings(self, settings: Settings) -> Settings:
        """Return the settings with the filter's row numbers updated, and the new rows included.

        Edits of the clusters are left out, as they were made on other points.
        """
        where = with_rows_renumbered(settings.where, self.rows, len(self.source))
        return replace(settings, where=where, edits="")

    def _written(self, cells: pl.Series, numbers: pl.Series, changed: Ints) -> pl.Series:
        import polars as pl

        if cells.dtype != pl.String:
            return numbers  # A column of whole numbers could not hold the new ones.
        mark = "," if self.source.options.get("decimal") == "," else "."
        texts = [repr(value).removesuffix(".0").replace(".", mark) for value in numbers[changed]]
        return cells.clone().scatter(changed, texts)


def carried(values: Array, old_ids: Ints, new_ids: Ints, filler: object) -> Array:
    """Carry values over from the old rows to the new rows by id. Added rows get `filler`.

    Both arrays of ids must be sorted.
    """
    found = np.full(len(new_ids), filler, values.dtype)
    found[np.isin(new_ids, old_ids)] = values[np.isin(old_ids, new_ids)]
    return found


def carried_colouring(colouring: Colouring, old_ids: Ints, new_ids: Ints) -> Colouring:
    """The colouring of an edited table, in which the new rows are noise."""
    result, colours = colouring
    labels = carried(result.labels, old_ids, new_ids, NOISE)
    return Colouring(Result(labels, carried(result.core, old_ids, new_ids, False)), colours)


def remembered(first: Colouring | None, latest: Colouring | None) -> Colouring | None:
    """Return the colouring that the next result should continue during a drag.

    A row keeps the cluster that it had in `first`, so that two clusters that merge and split again
    both get their own colours back. A row that was in no cluster then takes its cluster in
    `latest`.
    """
    if not (first and latest):
        return first or latest
    then, now = first.result.labels, latest.result.labels
    labels = np.where(then >= 0, then, np.where(now >= 0, now + len(first.colours), NOISE))
    return Colouring(Result(labels, latest.result.core), np.append(first.colours, latest.colours))
