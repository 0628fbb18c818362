"""A few words from each cluster's profile, which name it until the user does."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from densiscope.api import Flags, Ints, Kind, Role, Table
from densiscope.describe.clustered_table import Clustered
from densiscope.describe.column_profiles import (
    CategoryProfile,
    ColumnProfile,
    MeasureProfile,
    Side,
    TermProfile,
)
from densiscope.describe.column_wording import joined, numerals
from densiscope.describe.trait_choice import Traits
from densiscope.expressions.parser import parse
from densiscope.expressions.syntax_tree import columns_read

_USUAL_LENGTH, _LONGEST_CATEGORY = 48, 30
_USUAL_PARTS, _MOST_PARTS = 2, 4
_MOST_KINDS = 60  # A column with more categories may well tell individuals apart.
_LEAST_LEAD, _MOST_USUAL_IN_A_PLACE = 0.3, 1 / 3
_LEAST_RANK_SHIFT = 0.15
_COMPARATIVES = {"low": "lower", "high": "higher", "early": "earlier", "late": "later"}
_IDENTITY_WORDS = frozenset(
    ("id", "name", "surname", "customer", "client", "user", "username", "email", "account")
)
_YES, _NO = frozenset(("yes", "true", "y", "1")), frozenset(("no", "false", "n", "0"))
_VAGUE_WORDS = frozenset(
    ("high", "medium", "small", "large", "other", "none", "unknown", "normal", "good", "poor")
)


@dataclass(frozen=True, eq=False)
class DefaultNames:
    """`texts` has a name for each cluster by number, and no two are the same.

    `is_descriptive` is false for a name that gives only the cluster's place or number.
    """

    texts: pl.Series
    is_descriptive: Flags

    def filled_in(self, clusters: pl.DataFrame) -> pl.DataFrame:
        """Return a cluster table with a default name wherever its `name` column has a gap."""
        numbers = clusters["cluster"]
        defaults = self.texts.gather(numbers.set((numbers < 0).fill_null(False), None))
        return clusters.with_columns(pl.col("name").fill_null(defaults))

    @property
    def descriptive(self) -> Mapping[int, str]:
        """The names that tell more than a plot does, by cluster."""
        return _Descriptive(self)


@dataclass(frozen=True, eq=False)
class _Descriptive(Mapping[int, str]):
    """Looks names up when asked, as a plot labels only a few of what may be many clusters."""

    names: DefaultNames

    def __getitem__(self, cluster: int) -> str:
        if not (0 <= cluster < len(self.names.texts) and self.names.is_descriptive[cluster]):
            raise KeyError(cluster)
        return str(self.names.texts[int(cluster)])

    def __iter__(self) -> Iterator[int]:
        return iter(np.flatnonzero(self.names.is_descriptive).tolist())

    def __len__(self) -> int:
        return int(np.count_nonzero(self.names.is_descriptive))


def default_names(
    clustered: Clustered, traits: Traits, spellings: pl.Series | None, places: pl.Series | None
) -> DefaultNames:
    """Name each cluster by its commonest spelling, or else its traits, its place or its number."""
    count = len(clustered.groups) - 1
    numbers = pl.int_range(count, eager=True).cast(pl.String)
    if spellings is not None:
        names = spellings.head(count).replace("", None)
    else:
        wording = _Wording(clustered, traits.columns)
        most = _MOST_PARTS if places is None else _USUAL_PARTS
        names, is_twin = _from_parts(traits.texts(wording.if_notable), count, most)
        if places is None and (is_vague := is_twin | names.is_null()).any():
            in_figures, _ = _from_parts(traits.texts(wording.in_figures), count, most)
            names = in_figures.zip_with(is_vague, names)
        names = names.str.head(1).str.to_uppercase() + names.str.slice(1)
    is_descriptive = names.is_not_null()
    if places is not None:
        names = names.zip_with(is_descriptive, joined("Near ", places.head(count)))
        if clustered.map_axes:  # On a map, a number would be mistaken for a rank.
            placed = joined(names, ", near ", places.head(count))
            names = placed.zip_with(names.is_duplicated() & is_descriptive, names)
    names = names.zip_with(names.is_not_null(), joined("Cluster ", numbers))
    return DefaultNames(told_apart(names), is_descriptive.to_numpy())


def told_apart(names: pl.Series) -> pl.Series:
    """Add its cluster's number to each name that several clusters have."""
    numbers = pl.int_range(len(names), eager=True).cast(pl.String)
    while (is_twin := names.is_duplicated()).any():
        names = joined(names, " #", numbers).zip_with(is_twin, names)
    return names


def names_by_measures(measures: list[tuple[pl.Series, str]], table: Table) -> pl.Series:
    """Return names such as "Height 12.5 m" or "van 2, arrival 09:31", from values and formulas."""
    parts = [_measure_in_words(*each, table, is_first=each is measures[0]) for each in measures]
    return joined(*parts, separator=", ")


def _measure_in_words(
    values: pl.Series, formula: str, table: Table, *, is_first: bool
) -> pl.Series:
    """A number gets the unit of the columns in its formula. A word needs no title before it."""
    title, texts = values.name.capitalize() if is_first else values.name, values.cast(pl.String)
    if values.dtype == pl.Datetime:
        is_one_day = values.dt.date().n_unique() == 1
        texts = values.dt.to_string("%H:%M" if is_one_day else "%Y-%m-%d %H:%M")
    elif values.dtype.is_numeric():
        texts = numerals(values.cast(pl.Float64).to_numpy()).replace("", None)
        units = {table.columns[name].unit for name in columns_read(table, parse(formula))}
        if len(units) == 1 and (unit := units.pop()):
            texts += f" {unit}"
    elif texts.str.contains(r"\p{L}{2}").all():
        return texts
    return f"{title} " + texts


def _from_parts(parts: list[pl.Series], count: int, most: int) -> tuple[pl.Series, pl.Series]:
    """Join each cluster's first parts, and up to `most` where that tells it from its namesakes.

    Returns the names, with null for a cluster that has no part, and flags those that still have a
    namesake. The same parts in another order count as the same name.
    """
    parts = [each.head(count) for each in parts]
    hashes = [each.hash().to_numpy() for each in parts]
    is_free = [each.is_not_null().to_numpy().copy() for each in parts]
    names = pl.Series([None], dtype=pl.String).new_from_index(0, count)
    keys, used, lengths = np.zeros(count, np.uint64), np.zeros(count, int), np.zeros(count, int)
    added = [np.zeros(count, bool) for _ in parts]

    def add(slot: int, wanted: Flags) -> None:
        wanted = wanted & is_free[slot]
        keys[wanted] += hashes[slot][wanted]
        used[wanted] += 1
        added[slot] |= wanted
        is_free[slot] &= ~wanted

    for slot, part in enumerate(parts):
        length = part.str.len_chars().fill_null(0).to_numpy()
        fits = (used < _USUAL_PARTS) & (slot < _USUAL_PARTS) & (lengths + length <= _USUAL_LENGTH)
        add(slot, (used == 0) | fits)
        lengths += np.where(added[slot], length + 2, 0)
    for slot in range(len(parts)):
        if len(lines := np.flatnonzero(is_free[slot] & (used < most))):
            # A part helps unless every namesake has it too.
            namesakes = pl.DataFrame({"key": keys}).select(pl.len().over("key")).to_series()
            frame = pl.DataFrame({"key": keys[lines], "part": hashes[slot][lines]})
            sharers = frame.select(pl.len().over("key", "part")).to_series()
            helps = np.zeros(count, bool)
            helps[lines] = (sharers < namesakes.gather(lines)).to_numpy()
            add(slot, helps)
    kept = (
        part.zip_with(pl.Series(flags), names) for part, flags in zip(parts, added, strict=True)
    )
    has_name = pl.Series(used > 0)
    names = joined(names, *kept, separator=", ").zip_with(has_name, names)
    return names, pl.Series(keys).is_duplicated() & has_name


def plain_title(name: str) -> str:
    """Return a column's name as ordinary words: "Annual_Income (k$)" becomes "annual income"."""
    bare = re.sub(r"\s*(\(.*?\)|\[.*?\])", "", name).strip() or name
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][A-Za-z])|_", " ", bare).split()
    is_shouted = bare.isupper() and len(bare) > 4
    # A symbol, such as R or K2O, keeps its capitals.
    lowered = (word.lower() if is_shouted or word[1:].islower() else word for word in words)
    return " ".join(lowered) or name


class _Wording:
    """Puts a trait in two or three words, or in none if it could identify an individual."""

    def __init__(self, clustered: Clustered, columns: list[ColumnProfile]) -> None:
        self._table, self._are_places = clustered.table, bool(clustered.place_axes)
        self._is_map = bool(clustered.map_axes)
        titles = {each.name: plain_title(each.name) for each in columns}
        uses = Counter(titles.values())
        self._titles = {name: name if uses[title] > 1 else title for name, title in titles.items()}
        self._word_uses = Counter(
            word.lower()
            for each in columns
            if isinstance(each, CategoryProfile)
            for word in each.category.words.head(_MOST_KINDS)
        )

    def if_notable(self, column: ColumnProfile, lines: Ints) -> pl.Series | None:
        """Return the traits as words, but null for those too common to make a good name."""
        words = self.in_words(column, lines)
        if words is None or isinstance(column, TermProfile):
            return words
        # "High road type", "late date" or an hour of the day does not say which place is meant.
        is_date = self._table.columns[column.name].kind is Kind.DATETIME
        if self._is_map and (is_date or isinstance(column, MeasureProfile)):
            return None
        if isinstance(column, CategoryProfile):
            is_dull = (column.leads[lines] < _LEAST_LEAD) & (column.strengths[lines] > 0)
            usual = column.overall[lines]
        else:
            is_dull = column.sides[lines] == Side.ORDINARY
            usual = np.where(column.sides[lines] == Side.PILED, column.pile_shares[-1], 0)
        if self._are_places:  # What holds in most places is no name for one of them.
            is_dull |= usual > _MOST_USUAL_IN_A_PLACE
        return words.set(pl.Series(is_dull), None)

    def in_words(self, column: ColumnProfile, lines: Ints) -> pl.Series | None:
        """Return the traits as words, such as "high income"."""
        if isinstance(column, TermProfile):
            return column.terms.gather(lines)
        if self._identifies(column):
            return None
        if isinstance(column, CategoryProfile):
            return self._categories(column, lines)
        words = column.side_words(lines)
        # A cluster that holds most rows can be below the others and still be near the median.
        is_slight = np.abs(column.ranks[lines, 2] - column.ranks[-1, 2]) < _LEAST_RANK_SHIFT
        words = words.replace(_COMPARATIVES).zip_with(pl.Series(is_slight), words)
        words += f" {self._titles[column.name]}"
        if len(ordinary := words.is_null().arg_true()):
            words = words.scatter(ordinary, self._figures(column, lines[ordinary.to_numpy()]))
        return words

    def in_figures(self, column: ColumnProfile, lines: Ints) -> pl.Series | None:
        """Return the traits with each number's median, such as "income near 86"."""
        words = self.in_words(column, lines)
        if words is None or not isinstance(column, MeasureProfile):
            return words
        return words.zip_with(pl.Series(column.is_zero[lines]), self._figures(column, lines))

    def _figures(self, column: MeasureProfile, lines: Ints) -> pl.Series:
        quantiles, title = column.quantiles[lines], self._titles[column.name]
        is_exact = quantiles[:, 1] == quantiles[:, 3]
        leads = pl.Series([f"{title} near ", f"{title} "]).gather(np.where(is_exact, 1, 0))
        return leads + column.written(quantiles[:, 2])

    def _identifies(self, column: MeasureProfile | CategoryProfile) -> bool:
        declared = self._table.columns[column.name]
        if declared.role in (Role.ID, Role.NAME):
            return True
        last_word = (plain_title(column.name).lower().split() or [""])[-1]
        if isinstance(column, MeasureProfile):
            return last_word == "id"
        kinds = len(column.category.words)
        is_identity = kinds > 2 and (declared.kind is Kind.TEXT or last_word in _IDENTITY_WORDS)
        return is_identity or kinds > _MOST_KINDS

    def _categories(self, column: CategoryProfile, lines: Ints) -> pl.Series:
        # A name's parts are joined by commas, so a cell such as ",nc," loses its own.
        words = [" ".join(word.split()).strip(",; ") or word for word in column.category.words]
        title, lowered = self._titles[column.name], {word.lower() for word in words}
        is_flag, is_question = lowered <= _YES | _NO, title.endswith(("?", "？"))
        texts = []
        for word in words:
            if is_flag or word.lower() in ("yes", "no", "true", "false"):
                forms = (f"{title} Yes", f"{title} No") if is_question else (title, f"no {title}")
                texts.append(forms[word.lower() not in _YES])
                continue
            is_clear = len(re.findall(r"[^\W\d_]", word)) > max(3, len(word) / 2)
            is_clear &= word.lower() not in _VAGUE_WORDS and self._word_uses[word.lower()] == 1
            if len(word) > _LONGEST_CATEGORY:
                word = f"{word[: _LONGEST_CATEGORY - 1]}…"
            texts.append(word if is_clear or word.lower().startswith("no ") else f"{title} {word}")
        found = pl.Series(texts, dtype=pl.String).gather(column.codes[lines])
        return found.zip_with(pl.Series(column.shares[lines] >= 0.5), joined("often ", found))
