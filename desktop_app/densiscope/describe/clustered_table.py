"""A table paired with its result: the input to the cluster table, profiles and anomalies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from densiscope.api import (
    NONE,
    Distances,
    Flags,
    Floats,
    Ints,
    Kind,
    Metric,
    Result,
    Role,
    SparseRows,
    Table,
    checkpoint,
)
from densiscope.columns.cell_samples import as_text
from densiscope.columns.column_choice import map_columns
from densiscope.describe.cluster_statistics import Groups
from densiscope.describe.column_wording import joined, shortened
from densiscope.describe.topic_words import words_of
from densiscope.describe.typicality import has_typicality
from densiscope.describe.variables import (
    Variable,
    category_of,
    holds_words,
    is_readable,
    measure_of,
    variable_of,
)

_MOST_DESCRIBED = 40
_CELLS_SCREENED = 2_000_000
_MOST_CANDIDATES, _MOST_MEASURED = 2000, 300


def _circular_means(groups: Groups, degrees: Floats) -> Floats:
    """Return each group's circular mean, from -180 to 180 degrees."""
    angles = np.radians(degrees, dtype=np.float32)
    return np.degrees(np.arctan2(groups.means(np.sin(angles)), groups.means(np.cos(angles))))


@dataclass(frozen=True, eq=False)
class Clustered:
    """A table together with the result of clustering it.

    `columns` names the columns that were clustered on. `metric` is None if its plugin is missing.
    `weights` and `by` have one entry for each row, and carry the names of their columns.
    """

    table: Table
    result: Result
    columns: tuple[str, ...]
    metric: Metric | None = None
    weights: pl.Series | None = None
    by: pl.Series | None = None
    name_column: str | None = None
    time_column: str | None = None
    distances: Distances | None = None  # The distance matrix of all rows, if one was given.
    is_array: bool = False  # Whether the table stands for a bare array, whose axes have no names.
    is_scaled: bool = False

    @cached_property
    def groups(self) -> Groups:
        return Groups.of(self.result, None if self.weights is None else self.weights.to_numpy())

    @property
    def is_by_distances(self) -> bool:
        """Whether the columns are a distance matrix, and so say nothing of what a row is like."""
        return self.distances is not None

    @cached_property
    def medoids(self) -> Ints:
        assert self.distances is not None
        return medoids(self.distances, self.groups, self.result.core)

    def titles(self, rows: Ints) -> pl.Series:
        """Return a title for each of the rows: its name in quotes, or else its row number."""
        if not self.name_column:
            return joined("row ", pl.Series(rows + 1).cast(str))
        return joined("“", shortened(as_text(self.table.cells[self.name_column].gather(rows))), "”")

    @cached_property
    def matrix(self) -> SparseRows | None:
        """The sparse matrix, if it was clustered on and has no columns in the table."""
        is_used = self.table.matrix_column in self.columns and not self.is_by_distances
        return self.table.matrix if is_used else None

    @property
    def has_topics(self) -> bool:
        """Whether the metric compared what the texts in `columns` mean."""
        return has_typicality(self.result)

    @property
    def terms(self) -> SparseRows | None:
        """The terms that describe the rows: the words of topics, or a sparse matrix's columns."""
        return words_of(self.table, self.columns) if self.has_topics else self.matrix

    @cached_property
    def text_column(self) -> str | None:
        """The name of the clustered column if the metric compared its texts, or else None.

        Of several columns of text, it is the first.
        """
        if self.has_topics or (self.metric and self.metric.takes == "records"):
            return self.columns[0]
        if len(self.columns) != 1:
            return None
        name, takes = self.columns[0], self.metric.takes if self.metric else "mixed"
        is_text = takes == "mixed" and holds_words(self.table, name)
        return name if is_text or takes in ("text", "sequences") else None

    @cached_property
    def measured(self) -> tuple[str, ...]:
        """The clustered columns that hold numbers or dates, and so have a mean."""
        table = self.table
        names = () if self.text_column or self.is_by_distances else self.columns
        return tuple(n for n in names if is_readable(table, n) and not holds_words(table, n))

    @cached_property
    def map_axes(self) -> tuple[str, ...]:
        """The latitude and the longitude, if they were clustered on."""
        if self.metric and self.metric.is_geographic:
            return self.columns[:2]
        return map_columns(self.table, self.measured) or ()

    @cached_property
    def place_axes(self) -> tuple[str, ...]:
        """The clustered columns that are coordinates, on a map or not."""
        position = self.table.position
        if self.map_axes or not (position and {position.x, position.y} <= set(self.measured)):
            return self.map_axes
        heights = [n for n in (self.table.scaled_z, position.z) if n and n in self.measured]
        return position.x, position.y, *heights[:1]

    def variable(self, name: str) -> Variable:
        """Return a column as a category or a measure, according to how the run treated it."""
        if name == self.text_column:
            return category_of(self.table, name)
        return (measure_of if name in self.place_axes else variable_of)(self.table, name)

    def values(self, name: str) -> Floats:
        """A column's numbers, in the order of `groups.rows`.

        Right ascensions run on past 0 or 360 degrees, so that no cluster is cut there.
        """
        groups = self.groups
        values = measure_of(self.table, name).values.take(groups.rows)
        if self.table.columns[name].role is not Role.RA:
            return values
        return values - 360 * np.round(
            (values - groups.spread(_circular_means(groups, values))) / 360
        )

    def centres(self, name: str, groups: Groups, values: Floats) -> Floats:
        """Return each group's mean. Longitudes and right ascensions wrap round the circle."""
        if self.table.columns[name].role is Role.RA:
            return groups.means(values) % 360
        if name not in self.map_axes[1:]:
            return groups.means(values)
        low, high = groups.bounds(values)
        if not (high - low > 180).any():
            return groups.means(values)
        turns = np.round((values - groups.spread(_circular_means(groups, values))) / 360)
        west = 0 if np.nanmax(high) > 180 else -180
        return (groups.means(values - 360 * turns) - west) % 360 + west

    @cached_property
    def described(self) -> list[str]:
        """The columns that may tell clusters apart: not ids, names, free text or the weights."""
        table, own = self.table, {*self.columns, self.time_column}
        skipped = {self.name_column, None if self.weights is None else self.weights.name}
        if self.has_topics:  # Texts are described by their words.
            own, skipped = {self.time_column}, {*skipped, *self.columns}
        names = [
            name
            for name, column in table.columns.items()
            if name in own
            or not (column.role in (Role.ID, Role.NAME, Role.UNUSED) or name in skipped)
        ]
        if self.is_by_distances:
            distances = set(self.columns)
            names = [name for name in names if name not in distances]
        if len(names) > _MOST_DESCRIBED:
            names = self._screened(names)
        return [name for name in names if is_readable(table, name)]

    def _screened(self, names: list[str]) -> list[str]:
        """Return the columns most worth describing, out of too many.

        The first few non-numeric columns are kept, then the numeric columns whose means differ most
        between the clusters. Coordinates are always kept.
        """
        table, numeric = self.table, set(self.table.numbers.columns)
        numbers = [n for n in names if n in numeric and table.columns[n].kind is Kind.NUMBER]
        others = set(names) - set(numbers)
        kept = [name for name in names if name in others][: _MOST_DESCRIBED // 2]
        rows = self.groups.rows[:: 1 + len(self.groups.rows) * len(numbers) // _CELLS_SCREENED]
        if numbers:
            sample, labels = table.numbers[numbers][rows].to_numpy(), self.result.labels[rows]
            starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
            is_known = np.isfinite(sample)
            with np.errstate(all="ignore"):
                means = sample.sum(axis=0, where=is_known) / is_known.sum(axis=0)
                sample = np.where(is_known, sample - means, 0)
                sizes = np.diff(starts, append=len(rows))[:, None]
                between = (np.add.reduceat(sample, starts) ** 2 / sizes).sum(axis=0)
                explained = np.nan_to_num(between / (sample**2).sum(axis=0))
            best = np.argsort(-explained, kind="stable")[: _MOST_DESCRIBED - len(kept)]
            kept += [numbers[at] for at in best]
        chosen = {*kept, *self.place_axes}
        return [name for name in names if name in chosen]


def medoids(distances: Distances, groups: Groups, core: Flags) -> Ints:
    """Return each cluster's core row with the least total distance to the cluster's rows.

    Large clusters are sampled. In a cluster with no core rows, every row is a candidate.
    """
    found = np.full(len(groups) - 1, NONE)
    for cluster, rows in enumerate(np.split(groups.rows, groups.starts[1:])[:-1]):
        checkpoint(cluster / len(found))
        if len(rows):
            candidates = rows[core[rows]] if core[rows].any() else rows
            candidates = candidates[:: 1 + len(candidates) // _MOST_CANDIDATES]
            apart = distances[candidates].to(distances[rows[:: 1 + len(rows) // _MOST_MEASURED]])
            # The distance assumed for pairs that a graph does not link.
            furthest = 2 * apart.max(where=apart < np.inf, initial=0)
            found[cluster] = candidates[np.minimum(apart, furthest).sum(axis=1).argmin()]
    return found
