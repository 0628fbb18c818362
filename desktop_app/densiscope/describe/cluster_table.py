"""The cluster table: a line for each cluster, in the data's own units."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from densiscope.api import NONE, Array, Floats, Ints, Kind, Position, Table, checkpoint
from densiscope.columns.column_choice import numbers_of
from densiscope.columns.times import DAY, date_column_of
from densiscope.columns.units import unit_for_spans
from densiscope.describe.cluster_sizes import size_columns
from densiscope.describe.cluster_statistics import Groups
from densiscope.describe.clustered_table import EARTH_RADIUS, Clustered
from densiscope.describe.telling_terms import remoteness_from_centre
from densiscope.describe.variables import Category, as_dates, category_of, has_clock

_MOST_COLUMNS = 12
_MOST_CATEGORIES = 6

_Columns = Iterator[tuple[str, pl.Series]]


def cluster_facts(
    clustered: Clustered, taken: list[str], outlined: Position | None = None
) -> pl.DataFrame:
    """Return the cluster table: a line for each cluster by number, then for noise, then for all
    rows.

    Column names avoid the names in `taken`. docs/findings.md says what each column means. If
    outlines will be exported with the table, `outlined` is the position that they are drawn in.
    """
    with np.errstate(all="ignore"):
        columns = list(_Summary(clustered).columns(outlined))
    names = Table.unique_names([*taken, *(name for name, _ in columns)])[len(taken) :]
    return pl.DataFrame(each.alias(name) for name, (_, each) in zip(names, columns, strict=True))


class _Summary:
    """Computes the columns of the cluster table."""

    def __init__(self, clustered: Clustered) -> None:
        self._clustered, self._table, self._groups = clustered, clustered.table, clustered.groups
        self._both = self._groups, self._groups.pooled
        self._amounts = np.append(self._groups.amounts, self._groups.amounts.sum())
        first = dict.fromkeys([*clustered.map_axes, *clustered.measured])
        self._values = {name: clustered.values(name) for name in list(first)[:_MOST_COLUMNS]}
        self._centres, self._extents = dict[str, Floats](), dict[str, Floats]()
        for name, values in self._values.items():
            checkpoint()
            self._centres[name] = np.concatenate(
                [clustered.centres(name, g, values) for g in self._both]
            )
            low, high = self._bounds(values)
            self._extents[name] = high - low
        # On a map, metres north and east of the centre, for the groups and then for all rows.
        self._metres = [self._projected(at) for at in range(2)] if clustered.map_axes else []

    def columns(self, outlined: Position | None) -> _Columns:
        clustered, groups = self._clustered, self._groups
        core = clustered.result.core.take(groups.rows)
        typical = pl.Series(np.append(self._typical_rows(core), [NONE] * 2)).replace(NONE, None)
        if clustered.by is not None:
            yield clustered.by.name or "group", clustered.by.gather(typical)
        if clustered.weights is not None:
            yield "weight", _numbers(self._amounts)
        if name := clustered.text_column or clustered.name_column:
            yield "typical", self._table.cells[name].gather(typical)
        for title, unit, values in size_columns(clustered, outlined):
            yield _with_unit(title, unit), _numbers(values, 6 if "km²" in unit else 10)
        yield from self._places()
        yield from self._times()
        yield from self._categories()
        counts = groups.count(core)
        yield "core", pl.Series(np.append(counts, counts.sum()))
        yield "typical row", typical + 1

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
        return _with_unit(f"{name} span", unit), _numbers(spans / seconds)

    def _categories(self) -> _Columns:
        clustered, shown = self._clustered, 0
        skipped = clustered.text_column, None if clustered.by is None else clustered.by.name
        for name in sorted(clustered.described, key=lambda each: each not in clustered.columns):
            checkpoint()
            if name in skipped or not isinstance(category := clustered.variable(name), Category):
                continue
            codes = category.codes.take(self._groups.rows)
            found = [commonest(each, codes, len(category.words)) for each in self._both]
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
        remoteness = ~core * (_MOST_COLUMNS + 1.0)  # Puts every core point before every other.
        if clustered.text_column:
            texts = category_of(self._table, clustered.text_column)
            codes = texts.codes.take(groups.rows)
            usual = commonest(groups, codes, len(texts.words), core)[0]
            remoteness = 1.0 * (codes != groups.spread(usual))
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


def _numbers(values: Floats, digits: int = 10) -> pl.Series:
    """Return the values as a column, with rounding error cut off and non-finite values as null."""
    finite = np.where(np.isfinite(values), values, np.nan)
    return pl.Series(finite, nan_to_null=True).round_sig_figs(digits)
