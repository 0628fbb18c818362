"""What makes each cluster different from the other rows, by column and in one sentence.

Arrays here have a *line* for each cluster by number, then for the noise, then for all rows.
Numbers are compared by rank, so skew, a few wild values and the unit make no difference.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from densiscope.api import NONE, Array, Flags, Floats, Ints, Role, in_parallel
from densiscope.describe.cluster_table import commonest
from densiscope.describe.clustered_table import Clustered
from densiscope.describe.column_wording import dates, joined, numerals, percentages, shortened
from densiscope.describe.telling_terms import names_of, relative_entropy, telling_terms
from densiscope.describe.variables import Category, Measure, as_dates, category_of, time_of_day

LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
# The share of rows that each level stands for.
_SHARE_OF_ROWS = np.array([0.175, 0.2, 0.25, 0.2, 0.175])
_GRID = np.linspace(0, 1, 401)
_LEAST_SHIFT, _LEAST_NARROWING, _LEAST_EXCESS = 0.3, 0.4, 0.3
_LEAST_SHARE, _LEAST_KNOWN, _LEAST_REST = 0.1, 0.3, 0.2
_LEAST_RATIO = 1.5
_MOST_TRAITS, _MOST_TERMS = 4, 10
_NOTHING = "Nothing sets it apart from the other rows"


@dataclass(frozen=True, eq=False)
class MeasureProfile:
    """How a column of numbers or dates is distributed in each line.

    `quantiles` has each line's values at `LEVELS`, and `ranks` the share of all rows below each
    quantile. `strengths` run from 0 to 1, and are 0 where the difference is slight or could be
    chance. `sides` are 1 where the line is high, -1 where it is low, and 0 where it keeps to the
    middle.
    """

    name: str
    strengths: Floats
    sides: Ints
    quantiles: Floats
    ranks: Floats
    is_date: bool
    has_ratios: bool

    @property
    def title(self) -> str:
        return self.name

    def typical(self) -> pl.Series:
        """Each line's median."""
        medians = self.quantiles[:, 2]
        if self.is_date:
            return as_dates(medians)
        return pl.Series(medians, nan_to_null=True).round_sig_figs(10)

    def written(self, values: Floats) -> pl.Series:
        whole = self.quantiles[-1]
        return (dates if self.is_date else numerals)(values, float(whole[-1] - whole[0]))

    def phrases(self, lines: Ints) -> pl.Series:
        found, sides, usual = self.quantiles[lines], self.sides[lines], self.quantiles[-1, 2:3]
        words = ["early", "middling", "late"] if self.is_date else ["low", "middling", "high"]
        with np.errstate(all="ignore"):
            ratios = found[:, 2] / usual
            is_ratio = self.has_ratios & (ratios > 0) & (abs(np.log(ratios)) > np.log(_LEAST_RATIO))
        against = joined(", ", numerals(ratios, digits=2), " times the median").zip_with(
            pl.Series(is_ratio), pl.Series([f" against a median of {self.written(usual)[0]}"])
        )
        detail = joined(self.written(found[:, 2]), against)
        if len(middling := np.flatnonzero(sides == 0)):
            low, high = self.written(found[middling, 0]), self.written(found[middling, -1])
            span = joined("mostly ", low.zip_with(low == high, joined(low, " to ", high)))
            detail = detail.scatter(middling, span)
        return joined(pl.Series(words).gather(sides + 1), f" {self.name} (", detail, ")")


@dataclass(frozen=True, eq=False)
class CategoryProfile:
    """The category that sets each line apart, or else its commonest category, or null.

    `shares` has that category's share of the line's rows, and `overall` its share of all rows. Both
    leave out rows whose category is missing.
    """

    name: str
    strengths: Floats
    words: pl.Series
    shares: Floats
    overall: Floats
    title: str

    def typical(self) -> pl.Series:
        return self.words

    def phrases(self, lines: Ints) -> pl.Series:
        words = shortened(self.words.gather(lines))
        share, overall = percentages(self.shares[lines]), percentages(self.overall[lines])
        return joined(share, f" {self.name} “", words, "” (", overall, " overall)")


class TermProfile(CategoryProfile):
    """A telling column of a sparse matrix, such as a word, for each line, and its share of rows."""

    def phrases(self, lines: Ints) -> pl.Series:
        share, overall = percentages(self.shares[lines]), percentages(self.overall[lines])
        return joined("“", self.words.gather(lines), "” in ", share, " (", overall, " overall)")


@dataclass(frozen=True, eq=False)
class Profiles:
    """The profile of each column, the most telling first, and a sentence for each line."""

    columns: list[MeasureProfile | CategoryProfile]
    sentences: pl.Series


def find_profiles(clustered: Clustered) -> Profiles:
    names = [name for name in clustered.described if name != clustered.text_column]
    by_column: list[list[MeasureProfile | CategoryProfile]] = [[] for _ in names]
    sizes = clustered.groups.sizes

    def profile(first: int, last: int) -> None:
        for at in range(first, last):
            variable = clustered.variable(names[at])
            # A column that was clustered on differs by design. Any other column may differ by
            # chance, so it is tested.
            trials = 0 if variable.name in clustered.columns else len(names)
            with np.errstate(all="ignore"):
                if isinstance(variable, Category):
                    by_column[at].append(_of_category(clustered, variable, trials))
                    continue
                by_column[at].append(_of_measure(clustered, variable, trials))
                if variable.is_date and (hours := time_of_day(variable)):
                    by_column[at].append(
                        replace(
                            _of_category(clustered, hours, len(names)),
                            title=f"{hours.name} (hours)",
                        )
                    )

    in_parallel(profile, len(names), grain=1, report=False)
    columns = [each for found in by_column for each in found] + _of_terms(clustered)
    # Coordinates always differ, and the plot shows how.
    columns.sort(
        key=lambda each: (
            each.name in clustered.place_axes,
            -each.strengths[:-2] @ sizes[:-1] ** 0.5,
        )
    )
    return Profiles(columns, _sentences(clustered, columns))


def _beyond_chance(deviations: Floats, trials: int) -> Flags:
    """Flag the z-scores that chance would seldom reach in `trials` tests, or all if it is 0."""
    return deviations >= (np.sqrt(2 * np.log(40 * trials)) if trials else -np.inf)


def _of_measure(clustered: Clustered, measure: Measure, trials: int) -> MeasureProfile:
    groups, name = clustered.groups, measure.name
    values, role = measure.values.take(groups.rows), clustered.table.columns[name].role
    midway = not (
        role in (Role.LONGITUDE, Role.RA) or name in clustered.map_axes
    )  # The midpoint of 179 and -179 degrees would be 0.
    grid = groups.pooled.quantiles(values, _GRID, midway=midway)[0]
    whole = grid[np.round(LEVELS * (len(_GRID) - 1)).astype(int)]
    quantiles = np.vstack([groups.quantiles(values, LEVELS, midway=midway), whole])
    # The precision that `Groups.quantiles` loses.
    slack = np.abs(quantiles) * 2.0 ** (len(groups).bit_length() - 52)
    places = np.searchsorted(grid, quantiles - slack)
    past_ties = np.searchsorted(grid, grid, "right").take(places, mode="clip")
    is_tied = grid.take(places, mode="clip") <= quantiles + slack
    below, up_to = places / len(grid), np.where(is_tied, past_ties, places) / len(grid)
    ranks = np.where(np.isnan(quantiles), np.nan, (below + up_to) / 2)

    is_gap = np.isnan(values)
    known = groups.sizes - groups.count(is_gap) if is_gap.any() else groups.sizes
    known, sizes = np.append(known, known.sum()), np.append(groups.sizes, len(values))
    rest = 1 - known / known[-1]
    lead = (ranks - ranks[-1]) @ _SHARE_OF_ROWS
    # Close to Cliff's delta: 1 if all of the line's rows are above all the other rows.
    shift = np.minimum(2 * np.abs(lead) / np.maximum(rest, _LEAST_REST), 1)
    is_shifted = (shift >= _LEAST_SHIFT) & (lead * (ranks[:, 2] - ranks[-1, 2]) > 0)
    is_shifted &= _beyond_chance(np.abs(lead) * np.sqrt(10 * known / rest), trials)
    covered = up_to[:, -1] - below[:, 0]
    narrowing = 1 - covered / covered[-1]
    is_central = (below[:, 0] <= ranks[-1, 2]) & (ranks[-1, 2] <= up_to[:, -1])
    is_middling = (narrowing >= np.maximum(shift, _LEAST_NARROWING)) & is_central
    is_middling &= _beyond_chance((narrowing - 2 / (known + 1)) * np.sqrt(3 * known), trials)
    strengths = np.select([is_middling, is_shifted], [narrowing, shift])
    strengths[(known < _LEAST_KNOWN * sizes) | np.isnan(ranks[:, 2])] = 0

    position = clustered.table.position
    is_axis = role in (Role.LATITUDE, Role.LONGITUDE, Role.TIMESTAMP) or bool(
        position and name in (position.x, position.y, position.z)
    )
    has_ratios = bool(grid[0] >= 0 and whole[2] > 0) and not (is_axis or measure.is_date)
    sides = np.where(is_middling, 0, np.sign(np.nan_to_num(lead))).astype(int)
    return MeasureProfile(name, strengths, sides, quantiles, ranks, measure.is_date, has_ratios)


def _of_category(clustered: Clustered, category: Category, trials: int) -> CategoryProfile:
    groups, kinds = clustered.groups, len(category.words)
    codes = category.codes.take(groups.rows)
    tally, known = groups.tally(codes, kinds), groups.count(codes < kinds)
    amounts = np.bincount(tally.groups, tally.amounts, len(groups))
    totals, total = np.bincount(tally.codes, tally.amounts, kinds + 1), amounts.sum()
    own, rows = amounts[tally.groups], known[tally.groups]
    shares, overall = tally.amounts / own, totals[tally.codes] / total
    strengths = np.zeros(len(shares))
    at = np.flatnonzero((shares >= _LEAST_SHARE) & (shares > overall) & (shares * rows > 1.5))
    share, usual, rest = shares[at], overall[at], 1 - own[at] / total
    elsewhere = np.clip(share - (share - usual) / np.maximum(rest, _LEAST_REST), 0, 1)
    excess = 2 * (
        np.arcsin(np.sqrt(np.minimum(share, 1))) - np.arcsin(np.sqrt(elsewhere))
    )  # Cohen's h.
    surprise = relative_entropy(share, usual)
    is_telling = _beyond_chance(np.sqrt(2 * rows[at] * surprise / rest), trials * kinds)
    is_telling &= (excess >= _LEAST_EXCESS) & (rows >= _LEAST_KNOWN * groups.sizes[tally.groups])[
        at
    ]
    strengths[at] = np.minimum(excess / 2, 1) * is_telling

    best = tally.best(np.where(strengths > 0, 1 + strengths + shares / 1e6, shares), len(groups))
    top = int(totals.argmax()) if total else NONE

    def by_line(values: Array, lacking: float, whole: float) -> Array:
        return np.append(np.append(values, lacking)[best], whole)

    return CategoryProfile(
        category.name,
        by_line(strengths, 0, 0),
        category.words.gather(pl.Series(by_line(tally.codes, NONE, top)).replace(NONE, None)),
        by_line(shares, np.nan, totals[top] / total),
        by_line(overall, np.nan, totals[top] / total),
        category.name,
    )


def _of_terms(clustered: Clustered) -> list[MeasureProfile | CategoryProfile]:
    """A profile for each cluster's most telling term, one for its second, and so on."""
    if clustered.matrix is None:
        return []
    columns, shares, overall, surprises = telling_terms(
        clustered.matrix, clustered.groups, _MOST_TERMS
    )
    return [
        TermProfile(
            f"term {rank + 1}",
            np.append(1 - np.exp(-surprises[:, rank]), 0),
            names_of(clustered.matrix, np.append(columns[:, rank], NONE)),
            np.append(shares[:, rank], np.nan),
            np.append(overall[:, rank], np.nan),
            f"term {rank + 1}",
        )
        for rank in range(_MOST_TERMS)
        if (columns[:, rank] != NONE).any()
    ]


def _sentences(clustered: Clustered, columns: list[MeasureProfile | CategoryProfile]) -> pl.Series:
    """Return a sentence for each line: its spelling or medoid, strongest traits, then its place."""
    sizes = np.append(clustered.groups.sizes, 0)
    count, blank = len(sizes), pl.Series([None], dtype=pl.String)
    told = [each for each in columns if each.name not in clustered.place_axes]
    strengths = np.array([each.strengths for each in told]).reshape(len(told), count)
    order = np.argsort(-strengths, axis=0, kind="stable")[:_MOST_TRAITS]
    is_told = np.take_along_axis(strengths, order, axis=0) > 0
    phrases, places = [blank], np.zeros(order.shape, np.intp)
    for at, column in enumerate(told):
        slots, lines = np.nonzero(is_told & (order == at))
        if len(lines):
            places[slots, lines] = sum(map(len, phrases)) + np.arange(len(lines))
            phrases.append(column.phrases(lines))
    every = pl.concat(phrases)
    parts = [blank.new_from_index(0, count), *(every.gather(slot) for slot in places)]
    is_cluster = pl.Series(np.arange(count) < count - 2)
    if clustered.text_column:
        parts[0] = _spellings(clustered, clustered.text_column).zip_with(is_cluster, blank)
    if clustered.is_by_distances:
        middles = clustered.titles(np.append(clustered.medoids, [0, 0]))
        parts[0] = joined("around ", middles).zip_with(is_cluster, blank)
    if clustered.place_axes:
        opening = pl.Series(["Only its place sets it apart: ", ""])
        place = joined(opening.gather(np.where(is_told.any(axis=0), 1, 0)), _places(clustered))
        parts.append(place.zip_with(is_cluster, blank))
    sentences = joined(*parts, separator=", ")
    sentences = sentences.zip_with(sentences != "", pl.Series([_NOTHING]))
    sentences = joined(sentences.str.head(1).str.to_uppercase(), sentences.str.slice(1), ".")
    return sentences.zip_with(pl.Series(sizes > 0), blank)


def _spellings(clustered: Clustered, name: str) -> pl.Series:
    groups, texts = clustered.groups, category_of(clustered.table, name)
    codes, kinds = texts.codes.take(groups.rows), len(texts.words)
    top, shares = commonest(groups, codes, kinds, clustered.result.core.take(groups.rows))
    words = texts.words.gather(pl.Series(np.append(top, NONE)).replace(NONE, None))
    spellings = pl.Series(np.bincount(groups.tally(codes, kinds).groups, minlength=len(groups) + 1))
    varied = joined(percentages(np.append(shares, 0)), ", of ", spellings.cast(str), " spellings")
    detail = varied.zip_with(spellings > 1, pl.Series(["the only spelling"]))
    return joined("“", shortened(words), "” (", detail, ")")


def _places(clustered: Clustered) -> pl.Series:
    groups, texts = clustered.groups, []
    is_one_point = np.append(groups.sizes > 1, False)
    for at, name in enumerate(clustered.place_axes):
        values = clustered.values(name)
        centres = np.append(clustered.centres(name, groups, values), np.nan)
        low, high = groups.bounds(values)
        is_one_point[:-1] &= low == high
        if clustered.map_axes:
            centres = (centres + 180) % 360 - 180
            sides = pl.Series([["°N", "°S"], ["°E", "°W"]][at]).gather(np.where(centres < 0, 1, 0))
            texts.append(joined(pl.Series(np.abs(centres)).round(4).cast(str), sides))
        else:
            # Ten times a small cluster's extent, so that each centre stays inside its cluster.
            extents = (high - low)[high > low]
            spread = 10 * float(np.quantile(extents, 0.05)) if len(extents) else np.inf
            texts.append(joined(f"{name} ", numerals(centres, spread)))
    opening = pl.Series(["around ", "all at one point, "]).gather(np.where(is_one_point, 1, 0))
    return joined(opening, joined(*texts, separator=" " if clustered.map_axes else ", "))
