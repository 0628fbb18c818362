"""Working out what each column is for, which ones place a row, and the default features."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Kind, Position, Role, Table
from densiscope.prepare import names, places, units
from densiscope.prepare.names import is_like
from densiscope.prepare.samples import sample_of, variety
from densiscope.prepare.times import epoch_ticks_of

if TYPE_CHECKING:
    import polars as pl

# In a table this wide, x and y are two features or words among many.
_MOST_COLUMNS_BESIDE_COORDINATES = 100
_SHORTEST_EMBEDDING = 8
_ROWS_AT_A_TIME = 100_000
_USUAL_ROLES = {
    Kind.NUMBER: Role.FEATURE,
    Kind.DURATION: Role.FEATURE,
    Kind.BOOLEAN: Role.FEATURE,
    Kind.CATEGORY: Role.FEATURE,
    Kind.DATETIME: Role.TIMESTAMP,
}


def with_roles(table: Table) -> Table:
    """A table whose columns have kinds, with their roles and units, its position and features."""
    roles = {name: column.role for name, column in table.columns.items() if column.role}
    pairs = _map_pairs(table)
    roles = {
        name: role for name, role in roles.items() if role not in (Role.LATITUDE, Role.LONGITUDE)
    }
    position = table.position or _find_position(table, pairs)
    if position:
        pairs += [(position.x, position.y)] * position.is_geographic
        roles = (
            dict.fromkeys(filter(None, (position.x, position.y, position.z)), Role.FEATURE) | roles
        )
    for longitude, latitude in pairs:
        roles |= {longitude: Role.LONGITUDE, latitude: Role.LATITUDE}
    roles = dict.fromkeys(table.features, Role.FEATURE) | roles
    for role, find in ((Role.CLASS, _class_column), (Role.NAME, _name_column)):
        undecided = [name for name in table.columns if name not in roles]
        if role not in roles.values() and (name := find(table, undecided)):
            roles[name] = role
    errors = names.error_columns(table.numbers.columns)
    columns = {}
    for name, column in table.columns.items():
        role = roles.get(name) or (Role.ERROR if name in errors else _role_of(table, name))
        columns[name] = replace(
            column, role=role, unit=column.unit or _unit_of(table, name, position)
        )
    table = replace(table, columns=columns, position=position)
    return replace(table, features=table.features or _default_features(table))


def _map_pairs(table: Table) -> list[tuple[str, str]]:
    """Each longitude with its latitude, known by their names or by their hemisphere letters."""
    pairs = names.map_pairs(table.numbers.columns)
    longitude, latitude = table.column_with(Role.LONGITUDE), table.column_with(Role.LATITUDE)
    if longitude and latitude and not pairs:
        pairs = [(longitude, latitude)]
    return [(x, y) for x, y in pairs if places.could_be_degrees(table.numbers[x], table.numbers[y])]


def _find_position(table: Table, map_pairs: list[tuple[str, str]]) -> Position | None:
    if map_pairs:
        return Position(*map_pairs[0], crs=Position.WGS84)
    if table.numbers.width > _MOST_COLUMNS_BESIDE_COORDINATES:
        return None
    # Those named as degrees are not, so they are coordinates of some other kind.
    misnamed = (Position(*pair) for pair in names.map_pairs(table.numbers.columns))
    return plane_position(table) or next(misnamed, None)


def plane_position(table: Table) -> Position | None:
    """The columns named like x and y, or easting and northing."""
    candidates = table.numbers.columns
    found = _plane_axes(candidates)
    if found and candidates[0] in found and _is_counter(table.numbers[:, 0], first=True):
        found = _plane_axes([*candidates[1:], candidates[0]])  # R calls its row numbers X.
    if not found:
        return None
    return Position(*found[:2], *(z for z in found[2:] if not _is_mostly_gaps(table, z)))


def _plane_axes(candidates: list[str]) -> list[str]:
    found = (names.find_axes(candidates, axes) for axes in names.PLANE_AXES)
    return next((each for each in found if len(each) > 1), [])


def _unit_of(table: Table, name: str, position: Position | None) -> str:
    if table.columns[name].kind in (Kind.DATETIME, Kind.DURATION):
        return "s"
    own = units.symbol_of(names.unit_in(name))
    if position and position.crs and name in (position.x, position.y):
        return units.symbol_of(position.unit)
    if position and not own and name in table.features and position.z:
        is_height = position.z in (name, table.columns[name].made_from)
        return units.symbol_of(position.unit) if is_height else ""
    return own


def _role_of(table: Table, name: str) -> Role:
    """The role of a column that is neither a coordinate, the class nor the rows' names."""
    if not len(table):
        return Role.FEATURE
    column, first = table.columns[name], next(iter(table.columns))
    if column.made_from:
        return Role.FEATURE
    if is_like(name, names.RESULT) and _is_discrete(table, name):
        return Role.UNUSED
    # pandas and R leave the header of their row numbers blank.
    is_blank = name == first == "column 1" and table.cells.width > 1 and _has_header(table)
    if (is_blank or is_like(name, names.ID)) and _is_discrete(table, name):
        return Role.ID
    if column.kind is Kind.NUMBER:
        numbers = table.numbers[name]
        if _is_timestamp(numbers):
            return Role.TIMESTAMP
        if _is_key(table, name) or _is_counter(numbers, first=name == first):
            return Role.ID
        if _is_code(table.cells[name]):
            return Role.ID
    return _USUAL_ROLES.get(column.kind or Kind.TEXT, Role.UNUSED)


def _default_features(table: Table) -> tuple[str, ...]:
    """The first of these that there is: coordinates, an embedding, numbers, booleans, times."""
    position, columns = table.position, table.columns
    if position and table.numbers.width <= _MOST_COLUMNS_BESIDE_COORDINATES:
        others = (n for n in table.numbers.columns if columns[n].role is Role.FEATURE)
        is_rare = table.numbers[position.x].count() * 5 < len(table)
        if not (is_rare and any(not _is_mostly_gaps(table, name) for name in others)):
            height = [position.z] if position.z and not position.is_geographic else []
            return position.x, position.y, *height
    lengths = Counter(column.made_from for column in columns.values() if column.made_from)
    for source, length in lengths.most_common(1):
        if length >= _SHORTEST_EMBEDDING:
            return tuple(name for name, column in columns.items() if column.made_from == source)
    for kind, roles in (
        (Kind.NUMBER, (Role.FEATURE, Role.LATITUDE, Role.LONGITUDE)),
        (Kind.BOOLEAN, (Role.FEATURE,)),
        (Kind.DURATION, (Role.FEATURE,)),
    ):
        if found := tuple(
            n for n, each in columns.items() if each.kind is kind and each.role in roles
        ):
            return tuple(name for name in found if not _is_mostly_gaps(table, name)) or found
    if timestamp := table.column_with(Role.TIMESTAMP):
        return (timestamp,)
    # With no text beside them, counters or labels must be what was meant.
    return () if text_columns(table) else tuple(table.numbers.columns)


def text_columns(table: Table) -> list[str]:
    """The columns of words that are not empty."""
    import polars as pl

    return [
        name
        for name, column in table.columns.items()
        if column.kind in (Kind.TEXT, Kind.CATEGORY)
        and table.cells[name].dtype in (pl.String, pl.Categorical, pl.Enum)
        and table.cells[name].count()
    ]


def _name_column(table: Table, undecided: list[str]) -> str | None:
    allowed = set(undecided)
    texts = [name for name in text_columns(table) if name in allowed]
    for pattern in names.NAMES:
        for name in texts:
            if is_like(name, pattern) and not is_like(name, names.CLASS):
                return name
    is_first = texts and texts[0] == table.cells.columns[0]
    return texts[0] if is_first and variety(table.cells[texts[0]]) > 0.9 else None


def _class_column(table: Table, undecided: list[str]) -> str | None:
    # Beside role, cluster is an earlier result of this program and not the truth.
    exported = "role" in undecided
    for name in reversed(undecided):
        is_result = exported and names.words_of(name) == "cluster"
        if is_like(name, names.CLASS) and not is_result and _is_discrete(table, name):
            return name
    return undecided[-1] if undecided and _is_unnamed_class(table, undecided[-1]) else None


def _is_unnamed_class(table: Table, name: str) -> bool:
    """With no names: a last column of a few repeated words, or of integers beside fractions."""
    if table.cells.width < 3 or _is_mostly_gaps(table, name):
        return False
    if not is_like(name, names.UNNAMED) or name != table.cells.columns[-1]:
        return False
    if not _is_discrete(table, name) or variety(table.cells[name]) > 0.25:
        return False
    if name not in table.numbers:
        return table.columns[name].kind is Kind.CATEGORY
    before = table.numbers.columns[-3:-1]
    labels = sample_of(table.numbers[name]).drop_nulls().unique()
    # Labels run on from -1, 0 or 1 with few gaps, which tells them from a count or a height.
    compact = bool(labels.is_between(-1, 2 * len(labels)).all())
    return compact and len(before) == 2 and not any(_is_discrete(table, other) for other in before)


def _has_header(table: Table) -> bool:
    return "column 2" not in table.columns


def _is_mostly_gaps(table: Table, name: str) -> bool:
    """Whether choosing the column would exclude most rows."""
    column = table.numbers[name] if name in table.numbers else table.cells[name]
    return column.null_count() * 2 > len(table)


def _is_timestamp(numbers: pl.Series) -> bool:
    """Whether it is named as one, or has the size of a Unix time and is in order or so named."""
    if is_like(numbers.name, names.TIMESTAMP):
        return True
    if not (numbers[0] and numbers[0] >= 5e8):
        return False
    sample = sample_of(numbers).drop_nulls()
    return bool(epoch_ticks_of(numbers)) and (
        is_like(numbers.name, names.TIME) or (len(sample) > 9 and sample.is_sorted())
    )


def _is_key(table: Table, name: str) -> bool:
    """Whether it is a customer's number, say, and not a count or a Reynolds number."""
    if not (is_like(name, names.ID_IF_DISTINCT) and _is_discrete(table, name)):
        return False
    sample = sample_of(table.numbers[name]).drop_nulls()
    digits = sample.abs().clip(1).log10().floor()
    is_leading = name == table.cells.columns[0] and len(name) > len("no.")
    looks_issued = is_leading or sample.is_sorted() or (digits.n_unique() == 1 and digits[0] >= 3)
    return looks_issued and variety(table.numbers[name]) > 0.95


def _is_counter(column: pl.Series, *, first: bool) -> bool:
    """Whether it runs 0, 1, 2... or 1, 2, 3..., or on from any start in a long first column."""
    if len(column) < 5 or column[0] is None or column[1] != column[0] + 1:
        return False
    starts = column[0] in (0, 1) or (first and len(column) >= 20 and column[0] % 1 == 0)
    return starts and all(
        (part - column[0] == np.arange(at, at + len(part))).all()
        for at in range(0, len(column), _ROWS_AT_A_TIME)
        for part in [column.slice(at, _ROWS_AT_A_TIME)]
    )


def _is_code(cells: pl.Series) -> bool:
    """Whether it has digits of one length with leading zeros, or too many to be a quantity."""
    first = str(cells[0])
    if len(first) < 4 or not first.isdecimal():
        return False
    sample = sample_of(cells).drop_nulls().cast(str)
    same = sample.str.contains(f"^[0-9]{{{len(first)}}}$").all()
    return same and (len(first) > 15 or sample.str.starts_with("0").any())


def _is_discrete(table: Table, name: str) -> bool:
    """Whether it holds whole numbers or words."""
    if name in table.numbers:
        return (sample_of(table.numbers[name]) % 1 == 0).all()
    return table.columns[name].kind in (Kind.TEXT, Kind.CATEGORY, Kind.BOOLEAN)
