"""Choosing the few columns, or *traits*, that each cluster's profile tells of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from densiscope.api import NONE, Array, Floats, Ints
from densiscope.describe.cluster_statistics import largest_first
from densiscope.describe.column_profiles import (
    CategoryProfile,
    ColumnProfile,
    MeasureProfile,
    Side,
    TermProfile,
)

_USUAL_TRAITS, _MOST_TRAITS = 4, 6
_MOST_COMPARED = 200
_LEAST_SEPARATION, _LEAST_LEAD = 0.5, 0.2
# How much separation counts beside strength: little for the first trait, which defines the cluster.
_FIRST_SEPARATION_WEIGHT, _LATER_SEPARATION_WEIGHT = 0.5, 2.0


@dataclass(frozen=True, eq=False)
class Traits:
    """`chosen[slot, line]` is the index in `columns` of a line's trait, or `NONE`.

    `facts` is from `find_facts`, with a row for each column.
    """

    columns: list[ColumnProfile]
    facts: Ints
    chosen: Ints

    def texts(self, write: Callable[[ColumnProfile, Ints], pl.Series | None]) -> list[pl.Series]:
        """Return each slot's text for each line, as `write(column, lines)` gives it, or null."""
        texts, places = [pl.Series([None], dtype=pl.String)], np.zeros(self.chosen.shape, np.intp)
        for at, column in enumerate(self.columns):
            slots, lines = np.nonzero(self.chosen == at)
            if len(lines) and (written := write(column, lines)) is not None:
                places[slots, lines] = sum(map(len, texts)) + np.arange(len(lines))
                texts.append(written)
        every = pl.concat(texts)
        return [every.gather(slot) for slot in places]

    def tie_breakers(self, lines: Ints, sentences: pl.Series) -> Traits:
        """Return the further traits that tell apart `lines`, whose sentences are not unique.

        A column is added where it reads differently among lines with the same sentence, if it was
        clustered on or differs by more than chance.
        """
        chosen = self.chosen
        twins = sentences.gather(lines).rank("dense")
        for at, column in enumerate(self.columns):
            is_usable = column.strengths[lines] > 0
            if not isinstance(column, TermProfile) and not column.trials:
                is_usable = column.known[lines] > 0
            told = chosen[:, lines]
            is_said = (self.facts[told, lines] == self.facts[at, lines]) & (told != NONE)
            is_usable &= ~is_said.any(axis=0)
            if not is_usable.any():
                continue
            phrases = column.phrases(lines).set(pl.Series(~is_usable), None)
            frame = pl.DataFrame({"twins": twins, "phrase": phrases})
            differs, twins = frame.select(
                pl.col("phrase").n_unique().over("twins") > 1,
                pl.struct("twins", "phrase").rank("dense"),
            )
            if len(added := lines[differs.to_numpy() & is_usable]):
                chosen = np.vstack([chosen, np.full(chosen.shape[1], NONE)])
                chosen[-1, added] = at
        return Traits(self.columns, self.facts, chosen[len(self.chosen) :])


def choose_traits(
    columns: list[ColumnProfile], facts: list[Ints], sizes: Ints, *, must_separate: bool
) -> Traits:
    """Choose each line's traits, one at a time, and never the same fact twice.

    The first trait is mainly the strongest. Later traits favour what tells a cluster from the
    clusters that it could still be taken for, and most of all from those most like it. Only the
    largest clusters are compared in this way. A cluster's zeros are always told.

    With `must_separate`, a column is also told where it is ordinary among all rows, or beyond the
    usual number of traits, if it is needed to tell two clusters apart.
    """
    count = len(sizes) + 2
    line_facts = np.array(facts, np.int64).reshape(len(columns), count)
    if not columns:
        return Traits(columns, line_facts, np.empty((0, count), np.intp))
    merits = np.array([_merits(each) for each in columns], np.float32)
    is_zero = np.array(
        [
            each.is_zero if isinstance(each, MeasureProfile) else np.zeros(count, bool)
            for each in columns
        ]
    )
    compared = largest_first(sizes)[:_MOST_COMPARED]
    separations = np.array([_separations(each, compared) for each in columns], np.float32)
    likeness = _likeness(separations)
    confusion = np.ones(likeness.shape, np.float32)  # 1 until a trait tells the pair apart.
    # A column that was clustered on comes before its repeats, and so does an earlier column.
    is_clustered = [not isinstance(each, TermProfile) and not each.trials for each in columns]
    preference = np.where(is_clustered, 1.1, 1) - 1e-4 * np.arange(len(columns))
    preference = preference.astype(np.float32)[:, None]
    is_unsaid, every_line, chosen = np.ones(merits.shape, bool), np.arange(count), []
    for slot in range(_MOST_TRAITS):
        scores = merits.copy() if slot < _USUAL_TRAITS else np.zeros_like(merits)
        is_wanted = scores[:, compared] > 0
        if must_separate:
            is_confused = confusion > 1 - _LEAST_SEPARATION
            is_wanted |= ((separations >= _LEAST_SEPARATION) & is_confused).any(axis=2)
        gains = np.einsum("cij,ij->ci", separations, confusion * likeness)
        weight = _LATER_SEPARATION_WEIGHT if slot else _FIRST_SEPARATION_WEIGHT
        scores[:, compared] = np.where(is_wanted, merits[:, compared] + weight * gains, 0)
        if slot == _USUAL_TRAITS - 1:
            scores[is_zero] += 10
        scores = np.where(is_unsaid, scores * preference, 0)
        best = scores.argmax(axis=0)
        is_found = scores[best, every_line] > 0
        if not is_found.any():
            break
        chosen.append(np.where(is_found, best, NONE))
        is_unsaid &= (line_facts != line_facts[best, every_line]) | ~is_found
        told = separations[best[compared], np.arange(len(compared))]
        confusion *= np.where(is_found[compared, None], 1 - told, 1)
    return Traits(columns, line_facts, np.array(chosen, np.intp).reshape(len(chosen), count))


def _merits(column: ColumnProfile) -> Floats:
    """Return the column's strengths, marked down where they would tell a reader little.

    A category tells little if it is only a few points commoner than elsewhere, as 100% against 93%.
    A number tells less by keeping to its usual value than by being high or low.
    """
    if isinstance(column, CategoryProfile):
        is_notable = (column.leads >= _LEAST_LEAD) | (column.shares >= 2 * column.overall)
        return np.where(is_notable, column.strengths * np.sqrt(column.leads.clip(0, 1)), 0)
    if isinstance(column, MeasureProfile):
        is_usual = np.isin(column.sides, (Side.MIDDLING, Side.PILED)) & ~column.is_zero
        return np.where(is_usual, 0.6, 1) * column.strengths
    return column.strengths


def _separations(column: ColumnProfile, lines: Ints) -> Floats:
    if isinstance(column, TermProfile):
        return np.zeros((len(lines), len(lines)))
    return np.nan_to_num(column.separations(lines))


def _likeness(separations: Array) -> Array:
    """Return weights on each cluster's rivals that add up to 1, most for those most like it."""
    distances = np.square(separations).sum(axis=0)
    weights = np.where(distances > 0, 1 / (distances + 0.1) ** 2, 0)
    likeness: Floats = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    return likeness.astype(np.float32)
