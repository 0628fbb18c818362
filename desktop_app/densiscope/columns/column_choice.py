"""Choosing the columns of a settled table to cluster on, and reading them as numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import DataSummary, Flags, InputError, Kind, Metric, Position, Role, Table
from densiscope.columns.cell_samples import filled_texts, sample_of, variety
from densiscope.columns.distance_tables import distance_columns
from densiscope.columns.kinds import TRUTH, parse_numbers
from densiscope.columns.name_hints import find_named, folded
from densiscope.columns.places import unplaced_rows
from densiscope.columns.roles import is_flag, text_columns
from densiscope.columns.times import doubtful_dates, duration_seconds, seconds_of, times_in
from densiscope.host.phrases import listed
from densiscope.host.registry import Registry

if TYPE_CHECKING:
    import polars as pl

_MEASURABLE = (Kind.NUMBER, Kind.DATETIME, Kind.DURATION, Kind.BOOLEAN)


def choose_columns(table: Table, metric: Metric) -> tuple[str, ...]:
    """The default columns for `metric`."""
    if metric.columns:
        return _named_by(metric, table)
    if metric.takes == "distances":
        return distance_columns(table)
    name_column, features = table.column_with(Role.NAME), table.features
    needs_text = metric.takes in ("text", "records")
    if metric.takes == "mixed" and table.matrix_column:
        return features
    if metric.takes == "numbers":
        _refuse_unread_position(table)
    if metric.takes == "numbers" and features:
        return features
    if metric.takes == "sequences" and name_column:
        return (name_column,)
    numbers = tuple(name for name in features if table.columns[name].kind is Kind.NUMBER)
    if metric.takes == "mixed":
        numbers += tuple(
            name
            for name, column in table.columns.items()
            if column.role is Role.FEATURE and name not in numbers
            if column.kind in (Kind.CATEGORY, Kind.BOOLEAN)
            or (name in table.numbers and is_flag(table.numbers[name]))
        )
    if numbers and not needs_text:
        return numbers
    text = name_column or _most_varied_text(table)
    if metric.takes != "numbers" and (text or (features and not needs_text)):
        return (text,) if text else features
    wanted = "text" if needs_text else "numbers"
    if table.is_guessed:
        raise InputError(f"{table.notes[0]} It has no {wanted} in that form. Save it as CSV.")
    hint = (
        f" To cluster the text in {text!r}, set `metric` to `meaning`, `names` or `edit`."
        if text
        else ""
    )
    if unread := _unread_number(table):
        hint = f" {unread[1]!r}, in {unread[0]!r}, cannot be read as a number or a date.{hint}"
    raise InputError(
        f"The {metric.label or metric.name} metric needs {wanted}, and no column holds any to "
        f"cluster on.{hint} The columns are: {listed(table.cells.columns)}."
    )


def resolve(table: Table, given: Sequence[str]) -> tuple[str, ...]:
    """Columns by name, in any letter case where that is unambiguous, or by position from 1.

    A column of vectors or places stands for the columns that were made from it.
    """
    parts: dict[str, list[str]] = {}
    for name, column in table.columns.items():
        if column.made_from:
            parts.setdefault(column.made_from, []).append(name)
    columns = table.cells.columns
    known, found = dict.fromkeys([*columns, *parts]), dict[str, None]()
    for wanted in map(str, given):
        matches = [wanted]
        if wanted not in known:
            wanted = wanted.strip()
            matches = [name for name in known if folded(name) == folded(wanted)]
        if not matches and wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
            matches = [columns[int(wanted) - 1]]
        if not matches:
            raise InputError(f"There is no column {wanted!r}. The columns are: {listed(columns)}.")
        if len(matches) > 1:
            raise InputError(f"The column {wanted!r} could be any of: {listed(matches)}.")
        if matches[0] in found:
            raise InputError(f"The column {matches[0]!r} is chosen twice.")
        found[matches[0]] = None
    return tuple(dict.fromkeys(part for name in found for part in parts.get(name, [name])))


def own_columns(table: Table) -> list[str]:
    """Return the names of the file's own columns, without those derived from another column."""
    made = {name for name, column in table.columns.items() if column.made_from in table.columns}
    return [name for name in table.cells.columns if name not in made]


def numbers_of(table: Table, name: str) -> pl.Series:
    """A column as Float64, with null where a cell has no value. Times are in seconds."""
    import polars as pl

    column, cells = table.columns[name], table.cells[name]
    if column.kind is Kind.NUMBER and name in table.numbers:
        return table.numbers[name]
    if column.kind is Kind.DATETIME:
        return seconds_of(times_in(table, name).utc).alias(name)
    if column.kind is Kind.DURATION or cells.dtype.is_temporal():
        return duration_seconds(cells)
    if column.kind is Kind.NESTED or cells.dtype in (pl.Binary, pl.Object):
        raise InputError(f"The column {name!r} holds {cells.dtype}, which cannot be numbers.")
    texts = cells.cast(pl.String).str.strip_chars()
    if column.kind is Kind.BOOLEAN:
        words, known = texts.str.to_lowercase().str.strip_suffix(".0"), TRUTH | {"1": 1.0, "0": 0.0}
        return words.replace_strict(known, default=None, return_dtype=pl.Float64)
    return parse_numbers(texts, table)


def shown_numbers(table: Table, name: str) -> pl.Series:
    """Return a column as `numbers_of` does, but with times in the file's local time, not UTC."""
    if table.columns[name].kind is Kind.DATETIME:
        return seconds_of(times_in(table, name).local).alias(name)
    return numbers_of(table, name)


def measurable_columns(table: Table) -> list[str]:
    """The columns that can be read as numbers."""
    found = tuple(name for name, column in table.columns.items() if column.kind in _MEASURABLE)
    doubtful = doubtful_dates(table, found)
    return [name for name in found if name not in doubtful]


def common_unit(table: Table, columns: Sequence[str]) -> str:
    """The unit that all the columns are known to have, or else ""."""
    found = {table.columns[name].unit for name in columns}
    return found.pop() if len(found) == 1 else ""


def map_columns(table: Table, columns: Sequence[str]) -> tuple[str, str] | None:
    """The latitude and the longitude among the columns, if there is just one of each."""
    latitudes, longitudes = (
        [name for name in columns if table.columns[name].role is role]
        for role in (Role.LATITUDE, Role.LONGITUDE)
    )
    return (latitudes[0], longitudes[0]) if len(latitudes) == len(longitudes) == 1 else None


def columns_by_role(table: Table, columns: Sequence[str], metric: Metric) -> tuple[str, ...]:
    """The columns in the metric's order, if it names them by role and each role is there once."""
    roles = [usual[0] for usual in metric.columns]
    found = [[name for name in columns if table.columns[name].role == role] for role in roles]
    return tuple(each[0] for each in found) if all(len(each) == 1 for each in found) else ()


def metric_by_roles(table: Table, columns: Sequence[str], registry: Registry) -> Metric | None:
    """The metric that is made for just these columns, as haversine is for a map position."""
    suited = (
        each for each in registry.metrics if each.is_listed and len(each.columns) == len(columns)
    )
    return next((each for each in suited if columns_by_role(table, columns, each)), None)


def metric_for_words(table: Table, columns: Sequence[str], registry: Registry) -> Metric | None:
    """The metric for a table with no numbers: one for categories if it has several, else for text.

    It is None if the file seems to have been misread, so that the user is told of that.
    """
    if table.features or table.is_guessed or _unread_number(table):
        return None
    texts = text_columns(table)
    varied = [name for name in texts if sample_of(table.cells[name]).n_unique() > 1]
    words = [table.columns[name] for name in columns or varied or texts]
    if not words or not set(columns) <= set(texts):
        return None
    categories = [each for each in words if each.role is Role.FEATURE]
    is_mixed = len(columns) > 1 or (len(categories) > 1 and len(categories) * 2 > len(words))
    width = len(words) if is_mixed else 1
    data = DataSummary(
        rows=len(table),
        columns=width,
        sample=np.empty((0, 0)),
        has_categories=is_mixed,
        is_text=not is_mixed,
    )
    forms = ("mixed",) if is_mixed else ("text", "sequences")
    usable = (each for each in registry.metrics if each.takes in forms)
    rated = [(case.strength_for(data), metric) for metric in usable for case in metric.suits]
    strength, best = max(rated, key=lambda each: each[0], default=(0, None))
    return best if strength > 0 else None


def position_under(table: Table, columns: Sequence[str], metric: Metric | None) -> Position | None:
    """The table's position, unless the metric takes two other columns as latitude and longitude."""
    own = table.position
    if not (metric and metric.is_geographic and len(columns) == 2):
        return own
    if own and own.is_geographic and (own.y, own.x) == tuple(columns):
        return own
    return Position(columns[1], columns[0], crs=Position.WGS84)


def withheld(table: Table) -> dict[str, Flags]:
    """Return flags for the rows that the file marks as withheld, keyed by that reason."""
    name = table.metadata.get(Table.WITHHELD, b"").decode()
    if name not in table.numbers:
        return {}
    return {"the file marks it as withheld": (table.numbers[name].fill_null(0) != 0).to_numpy()}


def unplaced(table: Table, columns: Sequence[str], metric: Metric | None) -> dict[str, Flags]:
    """Return flags for the rows whose latitude and longitude are placeholders, keyed by reason."""
    is_declared = metric and metric.is_geographic and len(columns) == 2
    if not (pair := columns if is_declared else map_columns(table, columns)):
        return {}
    latitudes, longitudes = (numbers_of(table, name).to_numpy() for name in pair)
    return unplaced_rows(longitudes, latitudes)


def _refuse_unread_position(table: Table) -> None:
    """Raise `InputError` if a column holds positions that could not be read.

    Otherwise half a position, or other columns in its place, would be clustered silently.
    """
    for name, column in table.columns.items():
        if column.kind is Kind.POSITION and not table.position:
            raise InputError(
                f"The column {name!r} has positions such as {table.cells[name].drop_nulls()[0]!r}, "
                "which cannot be read. Write them with a sign, or with N, S, E and W; or choose "
                "other columns."
            )


def _unread_number(table: Table) -> tuple[str, str] | None:
    """The name and a cell of a text column in which most cells are mostly digits, or None."""
    for name in text_columns(table):
        if table.columns[name].role is not Role.ID:
            texts = filled_texts(table.cells[name]).str.head(60)
            in_digits = texts.filter(texts.str.count_matches(r"\d") * 2 >= texts.str.len_chars())
            if len(in_digits) * 2 >= len(texts) > 0:
                return name, in_digits[0]
    return None


def _named_by(metric: Metric, table: Table) -> tuple[str, ...]:
    """Return the columns that a metric with fixed columns needs, found by role or by name."""
    _refuse_unread_position(table)
    own = [table.position.x, table.position.y] if table.position else []
    for among in (own, list(table.columns)):
        if by_role := columns_by_role(table, among, metric):
            return by_role
    usable = measurable_columns(table)
    for any_prefix in (False, True):
        found = find_named(usable, metric.columns, any_prefix=any_prefix)
        if len(found) == len(metric.columns):
            return tuple(found)
    # Their order is not guessed: latitude and longitude swapped give plausible, wrong clusters.
    raise InputError(
        f"The {metric.name} metric needs {' and '.join(usual[0] for usual in metric.columns)}. "
        f"Choose those columns, in that order, from: {listed(table.cells.columns)}."
    )


def _most_varied_text(table: Table) -> str | None:
    texts = text_columns(table)
    plain = [name for name in texts if table.columns[name].role is not Role.ID] or texts
    return max(plain, key=lambda name: variety(table.cells[name]), default=None)
