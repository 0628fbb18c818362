"""Finding the columns that say the same thing, so that a profile says it once.

A *fact* is a number that stands for what a column says of a cluster. Columns that repeat each
other have the same fact. They are compared on a sample, so the cost does not grow with the table.
"""

import re

import numpy as np
import polars as pl

from densiscope.api import NONE, Flags, Floats, Ints, Role
from densiscope.describe.clustered_table import Clustered
from densiscope.describe.column_profiles import CategoryProfile, ColumnProfile, MeasureProfile
from densiscope.describe.variables import Category, Variable, measure_of

_RUNS, _RUN_LENGTH = 1000, 4
_LEAST_ALIKE, _LEAST_ALIKE_WITHIN, _LEAST_COPY = 0.9, 0.65, 0.99
_LEAST_COMPARED_SHARE = 0.02
_FEWEST_COMPARED_ROWS = 10
_COORDINATE_PAIR = re.compile(r"(POINT)?\W*\d+\.\d{3,}°?[NSEW]?[,; ]+-?\d+\.\d{3,}°?[NSEW]?\W*")


class RowSample:
    """Short runs of rows from all over the result. Rows in a run are mostly of one cluster."""

    def __init__(self, clustered: Clustered) -> None:
        self.clustered, rows = clustered, clustered.groups.rows
        if len(rows) > _RUNS * _RUN_LENGTH:
            starts = np.linspace(0, len(rows) - _RUN_LENGTH, _RUNS).astype(np.intp)
            rows = rows[(starts[:, None] + np.arange(_RUN_LENGTH)).ravel()]
        self.rows, labels = rows, clustered.result.labels[rows]
        self._is_same_cluster = labels[1:] == labels[:-1]

    def numbers(self, name: str) -> Floats:
        return measure_of(self.clustered.table, name).values[self.rows]

    def ranks(self, name: str) -> Floats:
        """Return a column's ranks in the sample, from -0.5 to 0.5, with NaN for a gap."""
        ranks = pl.Series(self.numbers(name), nan_to_null=True).rank()
        return ((ranks - 0.5) / max(ranks.count(), 1) - 0.5).to_numpy()

    def steps(self, values: Floats) -> Floats:
        """Return the differences between sampled rows that are next to each other in a cluster."""
        steps: Floats = np.diff(values, axis=0)[self._is_same_cluster]
        return steps

    def copies_the_position(self, variable: Variable) -> bool:
        """Whether a column only restates the clustered coordinates, as an easting does."""
        clustered, name = self.clustered, variable.name
        if not clustered.place_axes or name in clustered.columns:
            return False
        if isinstance(variable, Category):
            words = variable.words.head(5)
            return len(words) > 0 and all(map(_COORDINATE_PAIR.fullmatch, words))
        if clustered.table.columns[name].role in (Role.LATITUDE, Role.LONGITUDE):
            return bool(clustered.map_axes) or self._follows_the_axes(name)
        return not variable.is_date and self._follows_the_axes(name)

    def _follows_the_axes(self, name: str) -> bool:
        # Values fit a rotated grid, and ranks fit a curved projection or a few wild values.
        for read in (self.numbers, self.ranks):
            values = np.column_stack([read(each) for each in (name, *self.clustered.place_axes)])
            known = values[np.isfinite(values).all(axis=1)]
            if len(known) < _FEWEST_COMPARED_ROWS or not np.ptp(known[:, 0]):
                return False
            if _explained(known - known.mean(axis=0)) >= _LEAST_COPY:
                # Any trait of far-apart clusters fits their places. A copy also fits inside them.
                steps = self.steps(values)
                if _explained(steps[np.isfinite(steps).all(axis=1)]) >= _LEAST_ALIKE_WITHIN:
                    return True
        return False


def _explained(values: Floats) -> float:
    """Return the share of the first column's sum of squares that the other columns explain."""
    if not values.any():
        return 1.0
    values = values / np.maximum(np.abs(values).max(axis=0), 1e-300)
    target, others = values[:, 0], values[:, 1:]
    if not (target.any() and np.isfinite(values).all()):
        return 0.0
    fitted = others @ np.linalg.lstsq(others, target)[0]
    return float(fitted @ fitted / (target @ target))


def _cosines(columns: Floats) -> Floats:
    """Return the cosine between each pair of columns, over the rows where neither is NaN.

    It is NaN if those rows are too few, or are all zero in either column.
    """
    is_known, columns = (~np.isnan(columns)).astype(columns.dtype), np.nan_to_num(columns)
    squares = np.square(columns).T @ is_known
    with np.errstate(all="ignore"):
        cosines = columns.T @ columns / np.sqrt(squares * squares.T)
    return np.where(is_known.T @ is_known >= _FEWEST_COMPARED_ROWS, cosines, np.nan)


def _first_alike(is_alike: Flags) -> Ints:
    """Return, for each item, the first item that it is like and that repeats no earlier item."""
    firsts = np.arange(len(is_alike))
    for item in range(len(firsts)):
        if firsts[item] == item:
            later = slice(item + 1, None)
            is_free = firsts[later] == np.arange(item + 1, len(firsts))
            firsts[later][is_alike[item, later] & is_free] = item
    return firsts


def category_facts(sample: RowSample, columns: list[ColumnProfile]) -> dict[CategoryProfile, Ints]:
    """Return the fact of each category of each column, by its code.

    Two categories are one fact if nearly the same rows have them. A category that is too rare for
    the sample gets a negative fact from its exact share of all rows. Two rare categories of one
    cluster seldom have the same share unless they have the same rows.
    """
    # The hour of the day is a fact of its own, whatever goes with it.
    categories = [c for c in columns if isinstance(c, CategoryProfile) and c.title == c.name]
    if len(categories) < 2 or not len(sample.rows):
        return {}
    shares = [np.nan_to_num(each.overall_by_code) for each in categories]
    facts = [-2 - np.round(each * 2**40).astype(np.int64) for each in shares]
    common = [np.flatnonzero(each >= _LEAST_COMPARED_SHARE) for each in shares]
    has_category = np.hstack(
        [
            each.category.codes[sample.rows, None] == codes
            for each, codes in zip(categories, common, strict=True)
        ],
        dtype=np.float32,
    )
    firsts = _first_alike(_cosines(has_category - has_category.mean(axis=0)) >= _LEAST_ALIKE)
    ends = np.cumsum([len(codes) for codes in common])
    for own, codes, found in zip(facts, common, np.split(firsts, ends[:-1]), strict=True):
        own[codes] = found
    return dict(zip(categories, facts, strict=True))


def find_facts(
    sample: RowSample, columns: list[ColumnProfile], by_category: dict[CategoryProfile, Ints]
) -> list[Ints]:
    """Return each column's fact for each line. All of a line's zero columns are one fact."""
    zero_fact = 1 << 32  # Above the facts of categories.
    own = zero_fact + 1 + np.arange(len(columns))
    measures = [at for at, each in enumerate(columns) if isinstance(each, MeasureProfile)]
    if len(measures) > 1 and len(sample.rows) >= _FEWEST_COMPARED_ROWS:
        ranks = np.column_stack([sample.ranks(columns[at].name) for at in measures])
        overall = np.abs(_cosines(ranks))
        # Two different things can both follow the clusters. A repeat also agrees inside them.
        within = np.abs(_cosines(sample.steps(ranks)))
        is_alike = (overall >= _LEAST_ALIKE) & (within >= _LEAST_ALIKE_WITHIN)
        own[measures] = own[measures][_first_alike(is_alike)]
    facts = []
    for column, fact in zip(columns, own, strict=True):
        if isinstance(column, MeasureProfile):
            facts.append(np.where(column.is_zero, zero_fact, fact))
        elif isinstance(column, CategoryProfile) and column in by_category:
            facts.append(np.where(column.codes == NONE, fact, by_category[column][column.codes]))
        else:
            facts.append(np.full(len(column.strengths), fact))
    return facts
