"""The cluster table: a line for each cluster, in the data's own units."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

import numpy as np
import polars as pl

from densiscope.api import NONE, Array, Floats, Ints, Kind, Position, checkpoint
from densiscope.columns.column_choice import numbers_of
from densiscope.columns.times import DAY, date_column_of
from densiscope.columns.units import EARTH_RADIUS, unit_for_spans
from densiscope.describe.cluster_sizes import size_columns
from densiscope.describe.cluster_statistics import Groups
from densiscope.describe.clustered_table import Clustered
from densiscope.describe.row_roles import has_only_members
from densiscope.describe.telling_terms import remoteness_from_centre
from densiscope.describe.topic_words import whole_texts
from densiscope.describe.typicality import TYPICAL_TEXTS, WEAK, typical_rows
from densiscope.describe.variables import Category, as_dates, category_of, has_clock
from densiscope.host.latest import Latest

_MOST_COLUMNS = 12
_MOST_CATEGORIES = 6

_Columns = Iterator[tuple[str, pl.Series]]


class ClusterFacts:
    """Computes the columns of the cluster table, in parts, each when it is first needed.

    A column has a line for each cluster by number, then for noise, then for all rows.
    docs/findings.md says what each means. If outlines will be exported with the table, `outlined`
    is the position that they are drawn in.
    """

    def __init__(self, clustered: Clustered, outlined: Position | None = None) -> None:
        self.clustered = self._clustered = clustered
        self._table, self._groups, self._outlined = clustered.table, clustered.groups, outlined
        self._both = self._groups, self._groups.pooled
        self._parts: dict[str, Latest[list[pl.Series]]] = {}
        self._durations: dict[str, pl.Series] = {}  # The spans of time again, by title.

    def columns(self) -> list[pl.Series]:
        """Return all the columns."""
        parts = self._identity, self._sizes, self._places, self._times, self._categories, self._core
        return self._computed(*parts, self._texts)

    def brief_columns(self, wanted: Iterable[str]) -> list[pl.Series]:
        """Return the columns that say which cluster this is, and those that are `wanted` by name.

        If the run had a time column, its first time, last time and span are among them.
        """
        found = self._computed(self._identity)
        if self._clustered.time_column:
            found += self._computed(self._times)[:3]
        for column in map(self._titled, wanted):
            if column is not None and not any(each is column for each in found):
                found.append(column)
        return found

    def column(self, word: str) -> pl.Series | None:
        """Return the column of that name, in any letter case, with or without its unit.

        A span of time that is named without its unit is a duration, since the unit can change.
        """
        found = self._titled(word)
        if found is None or found.name.casefold() == word.casefold():
            return found
        return self._durations.get(found.name, found)

    def _titled(self, word: str) -> pl.Series | None:
        folded = word.casefold()
        bare = _without_unit(folded)
        first, last = bare.split(" ")[0], bare.split(" ")[-1]
        clues = {
            self._identity: folded in map(str.casefold, self._identity_names),
            self._sizes: bare in ("area", "volume", "length", "density"),
            self._places: last in ("centre", "extent"),
            self._times: first in ("first", "last") or last == "span",
            self._categories: first == "top",
            self._core: folded in ("core", "typical row"),
            self._texts: first in ("weak", "typical"),
        }
        for each in self._computed(*(part for part, may_have in clues.items() if may_have)):
            if folded in (each.name.casefold(), _without_unit(each.name.casefold())):
                return each
        return None

    def _computed(self, *parts: Callable[[], _Columns]) -> list[pl.Series]:
        def compute(part: Callable[[], _Columns]) -> list[pl.Series]:
            with np.errstate(all="ignore"):
                return [column.alias(name) for name, column in part()]

        kept = ((self._parts.setdefault(part.__name__, Latest()), part) for part in parts)
        return [each for latest, part in kept for each in latest.get(None, partial(compute, part))]

    @cached_property
    def _values(self) -> dict[str, Floats]:
        first = dict.fromkeys([*self._clustered.map_axes, *self._clustered.measured])
        return {name: self._clustered.values(name) for name in list(first)[:_MOST_COLUMNS]}

    @cached_property
    def _centres(self) -> dict[str, Floats]:
        return {
            name: np.concatenate([self._clustered.centres(name, g, values) for g in self._both])
            for name, values in self._values.items()
        }

    @cached_property
    def _extents(self) -> dict[str, Floats]:
        bounds = {name: self._bounds(values) for name, values in self._values.items()}
        return {name: high - low for name, (low, high) in bounds.items()}

    @cached_property
    def _metres(self) -> list[list[Floats]]:
        """On a map, metres north and east of the centre, for the groups and then for all rows."""
        return [self._projected(at) for at in range(2)] if self._clustered.map_axes else []

    @cached_property
    def _typical(self) -> pl.Series:
        rows = self._typical_rows(self._clustered.result.core.take(self._groups.rows))
        return pl.Series(np.append(rows, [NONE] * 2)).replace(NONE, None)

    @property
    def _identity_names(self) -> list[str]:
        clustered, names = self._clustered, []
        if clustered.by is not None:
            names.append(clustered.by.name or "group")
        if clustered.weights is not None:
            names.append("weight")
        if clustered.text_column or clustered.name_column:
            names.append("typical")
        return names

    def _identity(self) -> _Columns:
        clustered, amounts = self._clustered, self._groups.amounts
        if clustered.by is not None:
            yield clustered.by.name or "group", clustered.by.gather(self._typical)
        if clustered.weights is not None:
            yield "weight", _numbers(np.append(amounts, amounts.sum()))
        if clustered.has_topics:
            yield "typical", whole_texts(self._table, clustered.columns).gather(self._typical)
        elif name := clustered.text_column or clustered.name_column:
            yield "typical", self._table.cells[name].gather(self._typical)

    def _sizes(self) -> _Columns:
        for title, unit, values in size_columns(self._clustered, self._outlined):
            yield _with_unit(title, unit), _numbers(values, 6 if "km²" in unit else 10)

    def _core(self) -> _Columns:
        if not has_only_members(result := self._clustered.result):
            counts = self._groups.count(result.core.take(self._groups.rows))
            yield "core", pl.Series(np.append(counts, counts.sum()))
        yield "typical row", self._typical + 1

    def _texts(self) -> _Columns:
        """Yield each topic's share of weak members, and its next most typical texts."""
        if (clustered := self._clustered).has_topics:
            is_weak = clustered.result.extras[WEAK].take(self._groups.rows).astype(float)
            yield "weak share", _numbers(np.concatenate([g.means(is_weak) for g in self._both]))
            texts = whole_texts(self._table, clustered.columns)
            for place, rows in enumerate(self._typical_text_rows.T[1:], 2):
                rows = pl.Series(np.append(rows, [NONE] * 2)).replace(NONE, None)
                yield f"typical {place}", texts.gather(rows)

    @cached_property
    def _typical_text_rows(self) -> Ints:
        texts = whole_texts(self._table, self._clustered.columns)
        return typical_rows(self._clustered.result, texts, TYPICAL_TEXTS)

    def _bounds(self, values: Floats) -> tuple[Floats, Floats]:
        low, high = self._groups.bounds(values)
        return np.append(low, np.fmin.reduce(low)), np.append(high, np.fmax.reduce(high))

    def _projected(self, which: int) -> list[Floats]:
        """Return each row's metres north and east of its centre, by Lambert's equal-area
        projection.

        That projection has no seam and no trouble at the poles. `which` is 0 to use the centre of
        the row's group, and 1 to use the centre of all rows.
        """
        groups = self._both[which]
        lines = slice(-1) if which == 0 else slice(-1, None)
        # Subtracting first lets float32, whose sines are quick, keep seven digits of the offsets.
        north, east = (
            self._values[name] - groups.spread(self._centres[name][lines])
            for name in self._clustered.map_axes
        )
        east -= 360 * np.round(east / 360)
        north, east = (_in_radians(each) for each in (north, east))
        name = self._clustered.map_axes[0]
        cosine = np.sin(_in_radians(90 - np.abs(self._values[name])))
        middle = np.radians(self._centres[name][lines])
        middle_sine, middle_cosine = (
            groups.spread(part(middle).astype(np.float32)) for part in (np.sin, np.cos)
        )
        bend = cosine * np.sin(east / 2) ** 2
        nearness = np.maximum(np.cos(north / 2) ** 2 - middle_cosine * bend, 1e-7)
        stretch = EARTH_RADIUS / np.sqrt(nearness)
        return [stretch * (np.sin(north) + 2 * middle_sine * bend), stretch * cosine * np.sin(east)]

    def _places(self) -> _Columns:
        for name, centres in self._centres.items():
            is_date = self._table.columns[name].kind is Kind.DATETIME
            yield f"{name} centre", as_dates(centres) if is_date else _numbers(centres, 12)
        for at, title in enumerate(("north-south", "east-west") if self._metres else ()):
            bounds = [g.bounds(axes[at]) for g, axes in zip(self._both, self._metres, strict=True)]
            yield f"{title} extent [m]", _numbers(np.concatenate([b - a for a, b in bounds]), 6)
        for name, extents in self._extents.items():
            is_date = self._table.columns[name].kind is Kind.DATETIME
            if not (is_date or name in self._clustered.map_axes):
                yield f"{name} extent", _numbers(extents)

    def _times(self) -> _Columns:
        """Yield the first time, last time and span of the run's time column and clustered dates.

        If the run has neither, the table's first date column is used.
        """
        clustered, columns = self._clustered, self._table.columns
        dates = [name for name in clustered.described if columns[name].kind is Kind.DATETIME]
        used = [name for name in dates if name in self._values]
        if clustered.time_column:
            used.insert(0, date_column_of(self._table, clustered.time_column))
        for name in dict.fromkeys(used or dates[:1]):
            first, last = self._bounds(values := clustered.values(name))
            is_date = columns[name].kind is Kind.DATETIME
            for title, ends in (("first", first), ("last", last)):
                when = as_dates(ends) if is_date else _numbers(ends, 15)
                yield (
                    f"{title} {name}",
                    when.dt.date() if is_date and not has_clock(values) else when,
                )
            yield self._span(name, is_by_day=is_date and not has_clock(values))

    def _span(self, name: str, *, is_by_day: bool) -> tuple[str, pl.Series]:
        """The time from first to last, in a unit that suits the usual cluster."""
        # Measure in absolute time, because local times jump when the clocks change.
        first, last = self._bounds(numbers_of(self._table, name).to_numpy().take(self._groups.rows))
        spans, unit, seconds = last - first, "", 1.0
        if self._table.columns[name].kind in (Kind.DATETIME, Kind.DURATION):
            of_clusters = spans[:-2][spans[:-2] > 0]
            usual = float(np.median(of_clusters)) if len(of_clusters) else spans[-1]
            unit, seconds = unit_for_spans(
                float(np.fmax(usual, 2 * DAY)) if is_by_day or not usual > 0 else usual
            )
            spans = spans.round(6)
        title = _with_unit(f"{name} span", unit)
        if unit:
            microseconds = _numbers(spans * 1e6, 16).cast(pl.Int64, strict=False)
            self._durations[title] = microseconds.cast(pl.Duration("us")).alias(f"{name} span")
        return title, _numbers(spans / seconds)

    def _categories(self) -> _Columns:
        clustered, shown = self._clustered, 0
        skipped = clustered.text_column, None if clustered.by is None else clustered.by.name
        for name in sorted(clustered.described, key=lambda each: each not in clustered.columns):
            checkpoint()
            if name in skipped or not isinstance(category := clustered.variable(name), Category):
                continue
            codes = category.codes.take(self._groups.rows)
            found = [commonest(each, codes, len(category.words)) for each in self._both]
            if found[1][1][0] == 1:  # Every row has the same value, which tells nothing.
                continue
            top, shares = (np.append(*parts) for parts in zip(*found, strict=True))
            yield f"top {name}", category.words.gather(pl.Series(top).replace(NONE, None))
            yield f"top {name} share", _numbers(shares)
            if (shown := shown + 1) == _MOST_CATEGORIES:
                return

    def _typical_rows(self, core: Array) -> Ints:
        """Each cluster's core point nearest the centre, or for text its commonest spelling."""
        clustered, groups = self._clustered, self._groups
        if clustered.is_by_distances:
            return clustered.medoids
        if clustered.has_topics:
            return self._typical_text_rows[:, 0]
        remoteness = np.where(core, 0.0, _MOST_COLUMNS + 1.0)  # Core points come first.
        if clustered.text_column:
            texts = category_of(self._table, clustered.text_column)
            codes = texts.codes.take(groups.rows)
            usual = commonest(groups, codes, len(texts.words), core)[0]
            remoteness = np.where(codes == groups.spread(usual), 0.0, 1.0)
        if clustered.matrix is not None:
            remoteness += remoteness_from_centre(clustered.matrix, groups)
        offsets = (
            dict(zip(clustered.map_axes, self._metres[0], strict=True)) if self._metres else {}
        )
        for name, values in self._values.items():
            checkpoint()
            if name in offsets:
                away, extents = offsets[name], np.subtract(*groups.bounds(offsets[name])[::-1])
            else:
                away = values - groups.spread(self._centres[name][:-1])
                extents = self._extents[name][:-1]
            away = away / groups.spread(np.where(extents > 0, extents, 1))
            # A missing value counts as far away.
            remoteness += np.fmin(np.square(away, out=away), 1, out=away)
        is_best = remoteness <= groups.spread(groups.reduce(np.minimum, remoteness) + 1e-12)
        places = np.flatnonzero(is_best)
        first = places.take(np.searchsorted(places, groups.starts), mode="clip")
        return np.where(groups.sizes > 0, groups.rows[first], NONE)[:-1]


def commonest(
    groups: Groups, codes: Ints, kinds: int, favoured: Array | None = None
) -> tuple[Ints, Floats]:
    """Each group's commonest code or `NONE`, and its share of the rows that have one.

    A tie goes to a code that a `favoured` row has, and then to the lowest.
    """
    tally = groups.tally(codes, kinds)
    merits = tally.amounts
    if favoured is not None:
        merits = merits * (1 + 1e-12 * np.isin(tally.codes, codes[favoured]))
    best = tally.best(merits, len(groups))
    known = np.bincount(tally.groups, tally.amounts, len(groups))
    return np.append(tally.codes, NONE)[best], np.append(tally.amounts, np.nan)[best] / known


def _in_radians(degrees: Floats) -> Array:
    return np.radians(degrees).astype(np.float32)


def _with_unit(title: str, unit: str) -> str:
    return f"{title} [{unit}]" if unit else title


def _without_unit(title: str) -> str:
    return re.sub(r" \[[^\]]*\]$", "", title)


def _numbers(values: Floats, digits: int = 10) -> pl.Series:
    """Return the values as a column, with rounding error cut off and non-finite values as null."""
    finite = np.where(np.isfinite(values), values, np.nan)
    return pl.Series(finite, nan_to_null=True).round_sig_figs(digits)
