"""What makes each cluster different from the others: by column, in a sentence, and as a name.

Arrays here have a *line* for each cluster by number, then for the noise, then for all rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from densiscope.api import NONE, Flags, Floats, Ints, Table, in_parallel
from densiscope.describe.cluster_table import commonest
from densiscope.describe.clustered_table import Clustered
from densiscope.describe.column_profiles import (
    CategoryProfile,
    ColumnProfile,
    MeasureProfile,
    TermProfile,
    profile_category,
    profile_measure,
    profile_terms,
)
from densiscope.describe.column_wording import joined, numerals, percentages, shortened
from densiscope.describe.default_names import DefaultNames, default_names
from densiscope.describe.repeated_facts import RowSample, category_facts, find_facts
from densiscope.describe.topic_words import topic_names
from densiscope.describe.trait_choice import Traits, choose_traits
from densiscope.describe.variables import Category, category_of, time_of_day

_NOTHING = "Nothing sets it apart from the other rows"
_MOST_CHARTED_CATEGORIES, _MANY_CATEGORIES, _MOST_ZEROS = 3, 20, 8


@dataclass(frozen=True, eq=False)
class ShareProfile:
    """The share of one category in each line, and the lines that it sets apart."""

    title: str
    shares: Floats
    is_telling: Flags

    def typical(self) -> pl.Series:
        return pl.Series(self.shares, nan_to_null=True)


@dataclass(frozen=True, eq=False)
class Profiles:
    """The profile of each column, the most telling first, and a sentence for each line.

    `charted` has the columns of the chart, in which a category has a column to itself.
    """

    columns: list[ColumnProfile]
    charted: list[MeasureProfile | ShareProfile | TermProfile]
    sentences: pl.Series
    _clustered: Clustered
    _traits: Traits
    _spellings: pl.Series | None
    _places: pl.Series | None

    @cached_property
    def names(self) -> DefaultNames:
        """A few words for each cluster, to stand in until the user names it."""
        return default_names(self._clustered, self._traits, self._spellings, self._places)

    def charted_values(self, order: Ints, taken: list[str]) -> list[pl.Series]:
        """Return the chart's medians and shares for the lines in `order`, under unused titles."""
        titles = Table.unique_names([*taken, *(each.title for each in self.charted)])[len(taken) :]
        titled = zip(self.charted, titles, strict=True)
        return [each.typical().gather(order).alias(title) for each, title in titled]


def find_profiles(clustered: Clustered, names: pl.Series | None = None) -> Profiles:
    """Profile the clusters. `names` take the place of their usual default names."""
    sample = RowSample(clustered)
    in_table_order = _profile_columns(clustered, sample)
    # Coordinates always differ, and the plot shows how.
    told = [each for each in in_table_order if each.name not in clustered.place_axes]
    is_told_apart = bool(clustered.place_axes or clustered.text_column or clustered.is_by_distances)
    facts = category_facts(sample, told)
    traits = choose_traits(
        told,
        find_facts(sample, told, facts),
        clustered.groups.sizes[:-1],
        must_separate=not is_told_apart,
    )
    spellings = opening = places = ending = None
    if clustered.has_topics:
        spellings = topic_names(clustered.table, clustered.columns, clustered.result)
    elif clustered.text_column:
        spellings, opening = _spellings(clustered, clustered.text_column)
    if clustered.is_by_distances:
        opening = joined("around ", clustered.titles(np.append(clustered.medoids, [0, 0])))
    if clustered.place_axes:
        places, is_one_point = _places(clustered)
        leads = pl.Series(["around ", "all at one point, "])
        leads = pl.concat([joined("Only its place sets it apart: ", leads), leads])
        has_traits = (traits.chosen != NONE).any(axis=0)
        ending = joined(leads.gather(np.where(has_traits, 2, 0) + is_one_point), places)
    phrases = _phrases(clustered, traits)
    if not is_told_apart and len(twins := phrases[:-2].is_duplicated().arg_true()):
        more = traits.tie_breakers(twins.to_numpy().astype(np.intp), phrases)
        phrases = joined(
            phrases.replace("", None), _phrases(clustered, more).replace("", None), separator=", "
        )
        traits = replace(traits, chosen=np.vstack([traits.chosen, more.chosen]))
    sentences = _sentences(clustered, opening, phrases.replace("", None), ending)
    weights = clustered.groups.sizes[:-1] ** 0.5
    columns = sorted(
        in_table_order,
        key=lambda each: (each.name in clustered.place_axes, -each.strengths[:-2] @ weights),
    )
    charted = _charted(columns, facts, clustered.groups.sizes)
    if names is not None:
        spellings = names
    return Profiles(columns, charted, sentences, clustered, traits, spellings, places)


def _profile_columns(clustered: Clustered, sample: RowSample) -> list[ColumnProfile]:
    """Profile every column worth describing, in the table's order."""
    names = [name for name in clustered.described if name != clustered.text_column]
    by_column: list[list[ColumnProfile]] = [[] for _ in names]

    def profile(first: int, last: int) -> None:
        for at in range(first, last):
            variable = clustered.variable(names[at])
            # A column that was clustered on differs by design. Any other column may differ by
            # chance, so it is tested.
            trials = 0 if variable.name in clustered.columns else len(names)
            with np.errstate(all="ignore"):
                if sample.copies_the_position(variable):
                    continue
                if isinstance(variable, Category):
                    by_column[at].append(profile_category(clustered, variable, trials))
                    continue
                by_column[at].append(profile_measure(clustered, variable, trials))
                if variable.is_date and (hours := time_of_day(variable)):
                    by_hour = profile_category(clustered, hours, len(names))
                    by_column[at].append(replace(by_hour, title=f"{hours.name} (hours)"))

    in_parallel(profile, len(names), grain=1, report=False)
    return [*(each for found in by_column for each in found), *profile_terms(clustered)]


def _phrases(clustered: Clustered, traits: Traits) -> pl.Series:
    """Return each line's traits as one text, which is empty if it has none."""
    count = len(clustered.groups) + 1
    zeros = _shared_zeros(traits.columns, count)

    def phrases(column: ColumnProfile, lines: Ints) -> pl.Series:
        own = column.phrases(lines)
        if zeros is None or not isinstance(column, MeasureProfile):
            return own
        shared = zeros.gather(lines)
        return shared.zip_with(shared.is_not_null() & pl.Series(column.is_zero[lines]), own)

    nothing = pl.Series(dtype=pl.String).clear(count)
    return joined(nothing, *traits.texts(phrases), separator=", ")


def _sentences(
    clustered: Clustered, opening: pl.Series | None, phrases: pl.Series, ending: pl.Series | None
) -> pl.Series:
    """Return a sentence for each line: `phrases`, between a cluster's `opening` and `ending`."""
    sizes = np.append(clustered.groups.sizes, 0)
    count, blank = len(sizes), pl.Series([None], dtype=pl.String)
    is_cluster = pl.Series(np.arange(count) < count - 2)
    first, last = (
        blank.new_from_index(0, count) if each is None else each.zip_with(is_cluster, blank)
        for each in (opening, ending)
    )
    sentences = joined(first, phrases, last, separator=", ")
    sentences = sentences.zip_with(sentences != "", pl.Series([_NOTHING]))
    sentences = joined(sentences.str.head(1).str.to_uppercase(), sentences.str.slice(1), ".")
    return sentences.zip_with(pl.Series(sizes > 0), blank)


def _shared_zeros(columns: list[ColumnProfile], count: int) -> pl.Series | None:
    """Return one phrase for all of a line's zero columns, or null unless it has several."""
    zeros = [each for each in columns if isinstance(each, MeasureProfile) and each.pile == 0]
    is_zero = np.array([each.is_zero for each in zeros]).reshape(len(zeros), count)
    lines = np.flatnonzero(is_zero.sum(axis=0) > 1)
    if not len(lines):
        return None
    patterns, places = np.unique(is_zero[:, lines].T, axis=0, return_inverse=True)
    lists = []
    for pattern in patterns:
        names = [zeros[at].name for at in np.flatnonzero(pattern)]
        if len(names) > _MOST_ZEROS:
            names[_MOST_ZEROS - 1 :] = [f"{len(names) - _MOST_ZEROS + 1} more"]
        lists.append(f"zero {', '.join(names[:-1])} and {names[-1]}")
    shares = np.array([each.pile_shares[lines] for each in zeros])
    least = shares.min(axis=0, where=is_zero[:, lines], initial=1)
    detail = joined(" (each in ", percentages(least), " of its rows or more)")
    detail = detail.zip_with(pl.Series(least < 1), pl.Series([" (in all its rows)"]))
    phrases = joined(pl.Series(lists).gather(places), detail)
    return phrases.clear(count).scatter(lines, phrases)


def _charted(
    columns: list[ColumnProfile], facts: dict[CategoryProfile, Ints], sizes: Ints
) -> list[MeasureProfile | ShareProfile | TermProfile]:
    """Return the chart's columns. A categorical column gives one for each telling category."""
    charted: list[MeasureProfile | ShareProfile | TermProfile] = []
    # A fact that several columns repeat is charted under the first of them in the table.
    owners = {
        fact: column for column in reversed(facts) for fact in facts[column][facts[column] >= 0]
    }
    for column in columns:
        if not isinstance(column, CategoryProfile):
            charted.append(column)
            continue
        tally, words = column.tally, column.category.words
        in_cluster = tally.groups < len(sizes) - 1
        merits = np.where(in_cluster, column.tally_strengths * sizes[tally.groups] ** 0.5, 0)
        merits = np.bincount(tally.codes, merits, len(words))
        # Of two categories, one is what the other leaves over. Of many, each tells of few clusters.
        most = _MOST_CHARTED_CATEGORIES if 2 < len(words) <= _MANY_CATEGORIES else 1
        best = [code for code in np.argsort(-merits, kind="stable")[:most] if merits[code] > 0]
        for code in best or column.codes[-1:][column.codes[-1:] != NONE]:
            if column in facts and owners.get(facts[column][code], column) is not column:
                continue
            entries = np.flatnonzero(tally.codes == code)
            shares = np.where(np.isnan(column.shares), np.nan, 0)
            shares[tally.groups[entries]] = tally.amounts[entries]
            shares[-1] = column.overall_by_code[code]
            is_telling = np.zeros(len(shares), bool)
            is_telling[tally.groups[entries]] = column.tally_strengths[entries] > 0
            title = f"{column.name}: {shortened(words[int(code) : int(code) + 1])[0]}"
            charted.append(ShareProfile(title, shares, is_telling))
    return charted


def _spellings(clustered: Clustered, name: str) -> tuple[pl.Series, pl.Series]:
    """Return each line's commonest spelling, and the phrase that tells how common it is."""
    groups, texts = clustered.groups, category_of(clustered.table, name)
    codes, kinds = texts.codes.take(groups.rows), len(texts.words)
    top, shares = commonest(groups, codes, kinds, clustered.result.core.take(groups.rows))
    words = texts.words.gather(pl.Series(np.append(top, NONE)).replace(NONE, None))
    spellings = pl.Series(np.bincount(groups.tally(codes, kinds).groups, minlength=len(groups) + 1))
    varied = joined(percentages(np.append(shares, 0)), ", of ", spellings.cast(str), " spellings")
    detail = varied.zip_with(spellings > 1, pl.Series(["the only spelling"]))
    words = shortened(words)
    return words, joined("“", words, "” (", detail, ")")


def _places(clustered: Clustered) -> tuple[pl.Series, Flags]:
    """Return each line's centre as text, and whether all its rows are at that one point."""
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
    return joined(*texts, separator=" " if clustered.map_axes else ", "), is_one_point
