"""Describing clusters of sparse rows by their terms, such as the words typical of documents."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from densiscope.api import NONE, Floats, Ints, SparseRows
from densiscope.describe.cluster_statistics import Groups
from densiscope.describe.column_wording import joined, shortened

_LEAST_LEAD = 1.2
# A term of the noise is reported only if chance would give it less than once in this many runs.
_BEYOND_CHANCE = 40


class Terms(NamedTuple):
    """The most distinctive terms of each group, as matrices with a row per group and a column per
    rank.

    `columns` has the terms' column numbers, padded with `NONE`. `shares` has the share of the
    group's rows that contain the term, and `overall` the share of all rows. `surprises` has the
    relative entropy between the two shares.
    """

    columns: Ints
    shares: Floats
    overall: Floats
    surprises: Floats


def telling_terms(matrix: SparseRows, groups: Groups, most: int) -> Terms:
    """The columns that each group's rows have far more often than the other rows do."""
    present, used = matrix.with_values(1.0 * (matrix.values != 0)).in_use()
    sums = (_members(groups, len(matrix)) @ present).tocoo()
    group, column = sums.row, sums.col
    share = np.minimum(sums.data / groups.amounts[group], 1)
    usual = (np.bincount(column, sums.data, len(used)) / groups.amounts.sum())[column]
    surprise = relative_entropy(share, usual)
    rows = groups.sizes[group]
    is_telling = (share > _LEAST_LEAD * usual) & ((share * rows > 1.5) | (rows == 1))
    by_chance = surprise * rows < np.log(_BEYOND_CHANCE * max(len(used), 1))
    at = np.flatnonzero(is_telling & ~(by_chance & (group == len(groups) - 1)))
    at = at[np.lexsort((column[at], -surprise[at], group[at]))]
    rank = np.arange(len(at)) - np.searchsorted(group[at], group[at])
    at, rank = at[rank < most], rank[rank < most]
    shape = len(groups), most
    terms = Terms(np.full(shape, NONE), np.full(shape, np.nan), np.zeros(shape), np.zeros(shape))
    for whole, found in zip(terms, (used[column], share, usual, surprise), strict=True):
        whole[group[at], rank] = found[at]
    return terms


def relative_entropy(share: Floats, usual: Floats) -> Floats:
    """Return the Kullback-Leibler divergence of a group's `share` from the `usual` share."""
    with np.errstate(all="ignore"):
        lacking = np.where(share < 1, (1 - share) * np.log((1 - share) / (1 - usual)), 0)
        entropy: Floats = share * np.log(share / usual) + lacking
    return entropy


def remoteness_from_centre(matrix: SparseRows, groups: Groups) -> Floats:
    """The cosine distance of each of `groups.rows` from the mean direction of its group."""
    rows = SparseRows(matrix[groups.rows].in_use()[0])
    if not len(rows.values):
        return np.zeros(len(rows))
    units = _unit_rows(rows)
    in_order = Groups(np.arange(len(rows)), groups.sizes, groups.weights)
    centres = _unit_rows(SparseRows.of(_members(in_order, len(rows)) @ units.csr))
    theirs = centres.csr[groups.spread(np.arange(len(groups)))[units.lines], units.csr.indices]
    return 1 - units.by_row(np.add, units.values * theirs)


def terms_apart(matrix: SparseRows, rows: Ints, nearest: Ints, most: int) -> pl.Series:
    """Return a phrase for each row, naming the terms that it has more of than its `nearest` row.

    If there are none, the phrase names the terms that it has less of.
    """
    gaps = matrix.csr[rows] - matrix.csr[nearest]
    parts = []
    for start, signed in (("More of ", gaps), ("Less of ", -gaps)):
        lines, columns, _ = SparseRows(signed.maximum(0)).largest(most)
        found = pl.DataFrame({"line": lines, "term": joined("“", names_of(matrix, columns), "”")})
        found = found.group_by("line").agg(start + pl.col("term").str.join(", ").alias("text"))
        texts = pl.Series([None], dtype=pl.String).new_from_index(0, len(rows))
        parts.append(texts.scatter(found[:, 0], found[:, 1]))
    return parts[0].fill_null(parts[1]).fill_null("")


def names_of(matrix: SparseRows, columns: Ints) -> pl.Series:
    """Each column's name, or null for `NONE`."""
    names = [None if each == NONE else matrix.name_of(each) for each in columns.tolist()]
    return shortened(pl.Series(names, dtype=pl.String))


def _members(groups: Groups, row_count: int) -> Any:
    """Return a sparse matrix of groups by rows, holding each row's weight in its group."""
    from scipy.sparse import csr_array

    weights = np.ones(len(groups.rows)) if groups.weights is None else groups.weights
    starts = np.append(groups.starts, len(groups.rows))
    return csr_array((weights, groups.rows, starts), (len(groups), row_count))


def _unit_rows(rows: SparseRows) -> SparseRows:
    lengths = np.sqrt(rows.by_row(np.add, np.square(rows.values)))
    return rows.with_values(rows.values / np.where(lengths > 0, lengths, 1)[rows.lines])
