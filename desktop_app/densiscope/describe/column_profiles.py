"""How one column is distributed in each cluster, and how far that sets the cluster apart.

Arrays here have a *line* for each cluster by number, then for the noise, then for all rows.
Numbers are compared by rank, so skew, a few wild values and the unit make no difference.
A line's *strength* runs from 0 to 1. It is 0 where the line differs only slightly from the other
rows, or could differ by chance.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import TypeAlias

import numpy as np
import polars as pl

from densiscope.api import NONE, Array, Flags, Floats, Ints, Role
from densiscope.describe.cluster_statistics import Tally
from densiscope.describe.clustered_table import Clustered
from densiscope.describe.column_wording import dates, joined, numerals, percentages, shortened
from densiscope.describe.telling_terms import names_of, relative_entropy, telling_terms
from densiscope.describe.variables import Category, Measure, as_dates

LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
# The share of rows that each level stands for.
_SHARE_OF_ROWS = np.array([0.175, 0.2, 0.25, 0.2, 0.175])
_GRID = np.linspace(0, 1, 401)
_LEAST_SHIFT = 0.3  # In Cliff's delta, for a number to be high or low.
_LEAST_NARROWING = 0.4  # A middling cluster's middle 80% spans this much fewer rows than usual.
_LEAST_EXCESS = 0.3  # In Cohen's h, for a category's share to stand out.
_LEAST_SHARE, _LEAST_KNOWN, _LEAST_REST = 0.1, 0.3, 0.2
_LEAST_PILE, _LEAST_PILE_GAP = 0.8, 0.25
_LEAST_RATIO = 1.5
_MOST_TERMS = 10


class Side(IntEnum):
    """Where a line's numbers lie among all rows. `PILED` means that most have one same value."""

    LOW = 0
    MIDDLING = 1
    HIGH = 2
    ORDINARY = 3
    PILED = 4


@dataclass(frozen=True, eq=False)
class MeasureProfile:
    """How a column of numbers or dates is distributed in each line.

    `quantiles` has each line's values at `LEVELS`, and `ranks` the share of all rows below each
    quantile. `known` counts the rows with a value, and is 0 for a line with too many gaps.
    `pile_shares` has each line's share of rows whose value is `pile`.
    """

    name: str
    strengths: Floats
    sides: Ints
    quantiles: Floats
    ranks: Floats
    known: Ints
    trials: int
    is_date: bool
    has_ratios: bool
    pile: float | None
    pile_shares: Floats

    @property
    def title(self) -> str:
        return self.name

    @property
    def is_zero(self) -> Flags:
        """Flag the lines that are set apart by being zero in most of their rows."""
        is_zero: Flags = (self.sides == Side.PILED) & (self.strengths > 0) & (self.pile == 0)
        return is_zero

    def typical(self) -> pl.Series:
        """Each line's median."""
        medians = self.quantiles[:, 2]
        if self.is_date:
            return as_dates(medians)
        return pl.Series(medians, nan_to_null=True).round_sig_figs(10)

    def written(self, values: Floats) -> pl.Series:
        whole = self.quantiles[-1]
        return (dates if self.is_date else numerals)(values, float(whole[-1] - whole[0]))

    def side_words(self, lines: Ints) -> pl.Series:
        """Return a word such as "high" for each of the lines, or null if no such word applies."""
        words = ["early", "middling", "late"] if self.is_date else ["low", "middling", "high"]
        return pl.Series([*words, None, "zero" if self.pile == 0 else None]).gather(
            self.sides[lines]
        )

    def phrases(self, lines: Ints) -> pl.Series:
        """Return the words with which each line's sentence tells of this column."""
        phrases, sides = pl.Series([""]).new_from_index(0, len(lines)), self.sides[lines]
        for wanted, write in (
            ((Side.LOW, Side.HIGH), self._shift_phrases),
            ((Side.MIDDLING, Side.ORDINARY), self._range_phrases),
            ((Side.PILED,), self._pile_phrases),
        ):
            if len(places := np.flatnonzero(np.isin(sides, wanted))):
                phrases = phrases.scatter(places, write(lines[places]))
        return phrases

    def _shift_phrases(self, lines: Ints) -> pl.Series:
        medians, usual = self.quantiles[lines, 2], self.quantiles[-1, 2:3]
        with np.errstate(all="ignore"):
            ratios = medians / usual
            is_ratio = self.has_ratios & (ratios > 0) & (abs(np.log(ratios)) > np.log(_LEAST_RATIO))
        against = joined(", ", numerals(ratios, digits=2), " times the median").zip_with(
            pl.Series(is_ratio), pl.Series([f" against a median of {self.written(usual)[0]}"])
        )
        return joined(
            self.side_words(lines), f" {self.name} (", self.written(medians), against, ")"
        )

    def _range_phrases(self, lines: Ints) -> pl.Series:
        low, high = self.written(self.quantiles[lines, 0]), self.written(self.quantiles[lines, -1])
        span = joined("mostly ", low.zip_with(low == high, joined(low, " to ", high)))
        return joined(f"middling {self.name} (", span, ")").zip_with(
            pl.Series(self.sides[lines] == Side.MIDDLING), joined(span, f" in {self.name}")
        )

    def _pile_phrases(self, lines: Ints) -> pl.Series:
        overall = percentages(self.pile_shares[-1:])[0]
        shares = percentages(self.pile_shares[lines])
        if self.pile == 0:
            return joined(f"zero {self.name} (", shares, f" of its rows, {overall} overall)")
        value = self.written(np.array([self.pile]))[0]
        return joined(shares, f" with {self.name} {value} ({overall} overall)")

    def separations(self, lines: Ints) -> Floats:
        """Return how well the column tells each of the lines from each other, from 0 to 1.

        It is 1 where the middle 80% of their rows do not overlap.
        """
        ranks = self.ranks[lines]
        middles, reaches = ranks @ _SHARE_OF_ROWS, (ranks[:, -1] - ranks[:, 0]) / 2
        apart = np.abs(middles[:, None] - middles) / (reaches[:, None] + reaches + 1e-6)
        return _unless_chance(np.minimum(apart, 1), self.known[lines], self.trials)


@dataclass(frozen=True, eq=False)
class CategoryProfile:
    """The category that sets each line apart, or else its commonest category, or `NONE`.

    `codes` has that category, `shares` its share of the line's rows, and `overall` its share of all
    rows. Shares leave out rows whose category is missing. `tally` has the share of every category
    in every cluster and in the noise, and `tally_strengths` the strength of each of its entries.
    """

    category: Category
    title: str
    strengths: Floats
    codes: Ints
    shares: Floats
    overall: Floats
    known: Ints
    trials: int
    tally: Tally
    tally_strengths: Floats
    overall_by_code: Floats

    @property
    def name(self) -> str:
        return self.category.name

    @property
    def leads(self) -> Floats:
        """How much greater the share of each line's category is in it than in the other rows."""
        rest = 1 - self.known / max(self.known[-1], 1)
        leads: Floats = (self.shares - self.overall) / np.maximum(rest, _LEAST_REST)
        return np.nan_to_num(leads)

    def _words(self, codes: Ints) -> pl.Series:
        return self.category.words.gather(pl.Series(codes).replace(NONE, None))

    def typical(self) -> pl.Series:
        return self._words(self.codes)

    def phrases(self, lines: Ints) -> pl.Series:
        codes, places = np.unique(self.codes[lines], return_inverse=True)
        words = shortened(self._words(codes)).gather(places)
        share, overall = percentages(self.shares[lines]), percentages(self.overall[lines])
        return joined(share, f" {self.name} “", words, "” (", overall, " overall)")

    def separations(self, lines: Ints) -> Floats:
        """Return how much commoner each line's category is in it than in each other line."""
        tally, step = self.tally, len(self.overall_by_code)
        if not len(tally.codes):
            return np.zeros((len(lines), len(lines)))
        codes, places = np.unique(self.codes[lines], return_inverse=True)
        keys, wanted = tally.groups * step + tally.codes, lines * step + codes[:, None]
        found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        in_others = np.where(keys[found] == wanted, tally.amounts[found], 0)[places]
        apart = np.maximum(self.shares[lines, None] - in_others, 0)
        return _unless_chance(apart, self.known[lines], self.trials)


@dataclass(frozen=True, eq=False)
class TermProfile:
    """A telling column of a sparse matrix, such as a word, for each line, and its share of rows."""

    name: str
    strengths: Floats
    terms: pl.Series
    shares: Floats
    overall: Floats

    @property
    def title(self) -> str:
        return self.name

    def typical(self) -> pl.Series:
        return self.terms

    def phrases(self, lines: Ints) -> pl.Series:
        share, overall = percentages(self.shares[lines]), percentages(self.overall[lines])
        return joined("“", self.terms.gather(lines), "” in ", share, " (", overall, " overall)")


ColumnProfile: TypeAlias = MeasureProfile | CategoryProfile | TermProfile


def beyond_chance(deviations: Floats, trials: int) -> Flags:
    """Flag the z-scores that chance would seldom reach in `trials` tests, or all if it is 0."""
    return deviations >= (np.sqrt(2 * np.log(40 * trials)) if trials else -np.inf)


def _unless_chance(separations: Floats, sizes: Ints, trials: int) -> Floats:
    """Zero the separations between pairs of lines that chance could give, for lines this small."""
    pooled = sizes[:, None] * sizes / np.maximum(sizes[:, None] + sizes, 1)
    is_real = beyond_chance(separations * np.sqrt(3 * pooled), trials * len(sizes))
    return np.where(is_real & (pooled > 0), separations, 0)


def profile_measure(clustered: Clustered, measure: Measure, trials: int) -> MeasureProfile:
    """Compare each line's numbers with the other rows'. `trials` is as for `beyond_chance`."""
    groups, name = clustered.groups, measure.name
    values, role = measure.values.take(groups.rows), clustered.table.columns[name].role
    midway = not (
        role in (Role.LONGITUDE, Role.RA) or name in clustered.map_axes
    )  # The midpoint of 179 and -179 degrees would be 0.
    filled, present = groups.without_gaps(values)
    grid = filled.pooled.quantiles(present, _GRID, midway=midway)[0]
    whole = grid[np.round(LEVELS * (len(_GRID) - 1)).astype(int)]
    quantiles = np.vstack([filled.quantiles(present, LEVELS, midway=midway), whole])
    # The precision that `Groups.quantiles` loses.
    slack = np.abs(quantiles) * 2.0 ** (len(groups).bit_length() - 52)
    places = np.searchsorted(grid, quantiles - slack)
    past_ties = np.searchsorted(grid, grid, "right").take(places, mode="clip")
    is_tied = grid.take(places, mode="clip") <= quantiles + slack
    below, up_to = places / len(grid), np.where(is_tied, past_ties, places) / len(grid)
    ranks = np.where(np.isnan(quantiles), np.nan, (below + up_to) / 2)

    known, sizes = np.append(filled.sizes, len(present)), np.append(groups.sizes, len(values))
    rest = 1 - known / known[-1]
    lead = (ranks - ranks[-1]) @ _SHARE_OF_ROWS
    # Close to Cliff's delta: 1 if all of the line's rows are above all the other rows.
    shift = np.minimum(2 * np.abs(lead) / np.maximum(rest, _LEAST_REST), 1)
    is_shifted = (shift >= _LEAST_SHIFT) & (lead * (ranks[:, 2] - ranks[-1, 2]) > 0)
    is_shifted &= beyond_chance(np.abs(lead) * np.sqrt(10 * known / rest), trials)
    covered = up_to[:, -1] - below[:, 0]
    narrowing = 1 - covered / covered[-1]
    is_central = (below[:, 0] <= ranks[-1, 2]) & (ranks[-1, 2] <= up_to[:, -1])
    is_middling = (narrowing >= np.maximum(shift, _LEAST_NARROWING)) & is_central
    is_middling &= beyond_chance((narrowing - 2 / (known + 1)) * np.sqrt(3 * known), trials)
    strengths = np.select([is_middling, is_shifted], [narrowing, shift])
    sides = np.select([is_middling, is_shifted], [Side.MIDDLING, np.sign(lead) + 1], Side.ORDINARY)

    position = clustered.table.position
    is_axis = role in (Role.LATITUDE, Role.LONGITUDE, Role.TIMESTAMP) or bool(
        position and name in (position.x, position.y, position.z)
    )
    is_amount = not (is_axis or measure.is_date)
    pile = _pile(quantiles) if is_amount else None
    pile_shares = np.zeros(len(quantiles))
    if pile is not None:
        on_pile = filled.means(1.0 * (present == pile))
        pile_shares = np.append(on_pile, np.nansum(on_pile * known[:-1]) / known[-1])
        excess, gap = _excess(pile_shares, pile_shares[-1], rest, known, trials)
        is_piled = (pile_shares >= _LEAST_PILE) & (gap >= _LEAST_PILE_GAP) & (excess > 0)
        strengths = np.where(is_piled, np.maximum(strengths, excess), strengths)
        sides[is_piled] = Side.PILED
    is_known = (known >= _LEAST_KNOWN * sizes) & ~np.isnan(ranks[:, 2])
    strengths[~is_known] = 0
    return MeasureProfile(
        name,
        strengths,
        sides.astype(np.intp),
        quantiles,
        ranks,
        np.where(is_known, known, 0),
        trials,
        measure.is_date,
        is_amount and bool(grid[0] >= 0 and whole[2] > 0),
        pile,
        pile_shares,
    )


def _pile(quantiles: Floats) -> float | None:
    """Return a value that many rows share: zero if some line is mostly zero, or else the median.

    Ranks alone miss such a pile, because a line that sits on it may have the overall median.
    """
    low, median, high = quantiles[:, 1], quantiles[:, 2], quantiles[:, 3]
    if ((low == 0) & (high == 0)).any():
        return 0.0
    return float(median[-1]) if median[-1] in (low[-1], high[-1]) else None


def _excess(
    shares: Floats, overall: Floats | float, rest: Floats, rows: Array, trials: int
) -> tuple[Floats, Floats]:
    """Compare a share of each line's `rows` with the same share of the other rows.

    `rest` is the fraction of all rows that are outside the line. Returns a strength from 0 to 1,
    which is 0 where the excess is slight or could be chance, and the difference of the shares.
    """
    elsewhere = np.clip(shares - (shares - overall) / np.maximum(rest, _LEAST_REST), 0, 1)
    cohens_h = 2 * (np.arcsin(np.sqrt(np.minimum(shares, 1))) - np.arcsin(np.sqrt(elsewhere)))
    surprise = relative_entropy(shares, np.broadcast_to(overall, shares.shape))
    is_telling = beyond_chance(np.sqrt(2 * rows * surprise / rest), trials)
    is_telling &= cohens_h >= _LEAST_EXCESS
    return np.where(is_telling, np.minimum(cohens_h / 2, 1), 0), shares - elsewhere


def profile_category(clustered: Clustered, category: Category, trials: int) -> CategoryProfile:
    """Compare each line's categories with the other rows'. `trials` is as for `beyond_chance`."""
    groups, kinds = clustered.groups, len(category.words)
    codes = category.codes.take(groups.rows)
    tally, known = groups.tally(codes, kinds), groups.count(codes < kinds)
    amounts = np.bincount(tally.groups, tally.amounts, len(groups))
    totals, total = np.bincount(tally.codes, tally.amounts, kinds + 1), amounts.sum()
    own, rows = amounts[tally.groups], known[tally.groups]
    shares, overall = tally.amounts / own, totals[tally.codes] / total
    strengths = np.zeros(len(shares))
    at = np.flatnonzero((shares >= _LEAST_SHARE) & (shares > overall) & (shares * rows > 1.5))
    known = np.where(known >= _LEAST_KNOWN * groups.sizes, known, 0)
    at = at[known[tally.groups[at]] > 0]
    strengths[at] = _excess(shares[at], overall[at], 1 - own[at] / total, rows[at], trials * kinds)[
        0
    ]

    best = tally.best(np.where(strengths > 0, 1 + strengths + shares / 1e6, shares), len(groups))
    top = int(totals.argmax()) if total else NONE

    def by_line(values: Array, lacking: float, whole: float) -> Array:
        return np.append(np.append(values, lacking)[best], whole)

    return CategoryProfile(
        category,
        category.name,
        by_line(strengths, 0, 0),
        by_line(tally.codes, NONE, top),
        by_line(shares, np.nan, totals[top] / total),
        by_line(overall, np.nan, totals[top] / total),
        np.append(known, known.sum()),
        trials,
        Tally(tally.groups, tally.codes, shares),
        strengths,
        totals / total,
    )


def profile_terms(clustered: Clustered) -> list[TermProfile]:
    """A profile for each cluster's most telling term, one for its second, and so on."""
    if (terms := clustered.terms) is None:
        return []
    columns, shares, overall, surprises = telling_terms(terms, clustered.groups, _MOST_TERMS)
    return [
        TermProfile(
            f"term {rank + 1}",
            np.append(1 - np.exp(-surprises[:, rank]), 0),
            names_of(terms, np.append(columns[:, rank], NONE)),
            np.append(shares[:, rank], np.nan),
            np.append(overall[:, rank], np.nan),
        )
        for rank in range(_MOST_TERMS)
        if (columns[:, rank] != NONE).any()
    ]
