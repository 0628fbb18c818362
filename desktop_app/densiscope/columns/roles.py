"""Working out what each column is for, which ones place a row, and the default features."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Column, Kind, Position, Role, Table
from densiscope.columns import name_hints, places, units
from densiscope.columns.cell_samples import sample_of, variety
from densiscope.columns.degrees import are_swapped
from densiscope.columns.name_hints import is_like

if TYPE_CHECKING:
    import polars as pl

# In a table this wide, x and y are two features or words among many.
_MOST_COLUMNS_BESIDE_COORDINATES = 100
_MOST_COLUMNS_BESIDE_SKY_POSITION = 300  # A star catalogue such as Gaia's has 150.
_SHORTEST_EMBEDDING = 8
_ROWS_AT_A_TIME = 100_000
_FEWEST_DIGITS_OF_A_SERIAL = 9  # Few quantities are so large and yet all of one length.
_FEWEST_ROWS_TO_SHOW_A_FLAG = 20  # In fewer, a measurement may have two values by chance.
_FLAG_VALUES = ((0, 1), (1, 2), (-1, 1))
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
        if position.is_geographic:
            pairs.append((position.x, position.y))
        roles = (
            dict.fromkeys(filter(None, (position.x, position.y, position.z)), Role.FEATURE) | roles
        )
    for longitude, latitude in pairs:
        roles |= {longitude: Role.LONGITUDE, latitude: Role.LATITUDE}
    if sky := sky_pair(table):
        roles |= dict(zip(sky, (Role.RA, Role.DEC), strict=True))
    roles = dict.fromkeys(table.features, Role.FEATURE) | roles
    for role, find in ((Role.CLASS, _class_column), (Role.NAME, _name_column)):
        undecided = [name for name in table.columns if name not in roles]
        if role not in roles.values() and (name := find(table, undecided)):
            roles[name] = role
    errors = name_hints.error_columns(table.numbers.columns)
    columns = {}
    for name, column in table.columns.items():
        role = roles.get(name) or (Role.ERROR if name in errors else _role_of(table, name))
        columns[name] = replace(
            column, role=role, unit=column.unit or _unit_of(table, name, role, position)
        )
    table = replace(table, columns=columns, position=position)
    return replace(table, features=table.features or default_features(table))


def _map_pairs(table: Table) -> list[tuple[str, str]]:
    """Each longitude with its latitude, known by their names or by their hemisphere letters."""
    pairs = name_hints.map_pairs(table.numbers.columns)
    longitude, latitude = table.column_with(Role.LONGITUDE), table.column_with(Role.LATITUDE)
    if longitude and latitude and not pairs:
        pairs = [(longitude, latitude)]
    sure = name_hints.map_pairs(table.numbers.columns, glued=False)
    sure = [pair[::-1] if are_swapped(table, *pair) else pair for pair in sure]
    pairs = [pair[::-1] if pair[::-1] in sure else pair for pair in pairs]
    return [
        (x, y)
        for x, y in pairs
        if places.could_be_degrees(table.numbers[x], table.numbers[y])
        if (x, y) in sure or x == longitude or not _is_discrete(table, x)
    ]


def sky_pair(table: Table) -> tuple[str, str] | None:
    """The right ascension and the declination, if their names and their values say so."""
    if table.numbers.width > _MOST_COLUMNS_BESIDE_SKY_POSITION:
        return None
    found = name_hints.sky_axes(table.numbers.columns)
    is_on_sky = found and places.could_be_degrees(*(table.numbers[name] for name in found))
    return (found[0], found[1]) if is_on_sky else None


def find_position(table: Table) -> Position | None:
    """Return the position that the names and values of the table's numeric columns suggest."""
    columns = {name: table.columns[name] for name in table.numbers.columns}
    numeric = replace(table, cells=table.cells.select(list(columns)), columns=columns)
    return _find_position(numeric, _map_pairs(numeric))


def _find_position(table: Table, map_pairs: list[tuple[str, str]]) -> Position | None:
    if map_pairs:
        return Position(*map_pairs[0], crs=Position.WGS84)
    sky = sky_pair(table)
    if table.numbers.width > _MOST_COLUMNS_BESIDE_COORDINATES:
        return Position(*sky) if sky else None
    # A pair that is named as degrees and does not fit the globe is some other kind of coordinates.
    others = [*filter(None, [sky]), *name_hints.map_pairs(table.numbers.columns, glued=False)]
    return plane_position(table) or (Position(*others[0]) if others else None)


def plane_position(table: Table) -> Position | None:
    """The columns named like x and y, or easting and northing."""
    candidates = table.numbers.columns
    found = name_hints.plane_axes(candidates)
    if found and candidates[0] in found and _is_counter(table.numbers[:, 0], first=True):
        found = name_hints.plane_axes(
            [*candidates[1:], candidates[0]]
        )  # R calls its row numbers X.
    if not found:
        return None
    return Position(*found[:2], *(z for z in found[2:] if not _is_mostly_gaps(table, z)))


def _unit_of(table: Table, name: str, role: Role, position: Position | None) -> str:
    if role in (Role.RA, Role.DEC):
        return ""
    if table.columns[name].kind in (Kind.DATETIME, Kind.DURATION):
        return "s"
    own = units.symbol_of(table.columns[name].unit_in_cells or name_hints.unit_in(name))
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
    if is_like(name, name_hints.RESULT) and _is_discrete(table, name):
        return Role.UNUSED
    # pandas and R leave the header of their row numbers blank.
    is_blank = name == first == "column 1" and table.cells.width > 1 and _has_header(table)
    if column.is_code or ((is_blank or is_like(name, name_hints.ID)) and _is_discrete(table, name)):
        return Role.ID
    if column.kind is Kind.NUMBER:
        numbers = table.numbers[name]
        if is_like(name, name_hints.TIMESTAMP):
            return Role.TIMESTAMP
        if _is_issued_number(table, name) or _is_counter(numbers, first=name == first):
            return Role.ID
    return _USUAL_ROLES.get(column.kind or Kind.TEXT, Role.UNUSED)


def default_features(table: Table) -> tuple[str, ...]:
    """Return the default columns to cluster on.

    They are the first of these that the table has: coordinates, an embedding, numbers, booleans,
    durations or a timestamp.
    """
    position, columns = table.position, table.columns
    is_narrow = table.numbers.width <= _MOST_COLUMNS_BESIDE_COORDINATES
    if position and (
        is_narrow or columns[position.x].role is Role.RA or columns[position.x].chosen_kind
    ):
        others = (n for n in table.numbers.columns if columns[n].role is Role.FEATURE)
        is_rare = table.numbers[position.x].count() * 5 < len(table)
        if not (is_rare and any(not _is_mostly_gaps(table, name) for name in others)):
            height = [position.z] if position.z and not position.is_geographic else []
            return position.x, position.y, *height
    lengths = Counter(column.made_from for column in columns.values() if column.made_from)
    for source, length in lengths.most_common(1):
        numbers = sum(c.kind is Kind.NUMBER and c.role is Role.FEATURE for c in columns.values())
        is_vector = columns.get(source, Column(Kind.VECTOR)).kind is Kind.VECTOR
        outweighs = is_vector and (2 * length > numbers or is_like(source, name_hints.VECTOR))
        if length >= _SHORTEST_EMBEDDING or outweighs:
            return tuple(name for name, column in columns.items() if column.made_from == source)
    for kind, roles in (
        (Kind.NUMBER, (Role.FEATURE, Role.LATITUDE, Role.LONGITUDE, Role.RA, Role.DEC)),
        (Kind.BOOLEAN, (Role.FEATURE,)),
        (Kind.DURATION, (Role.FEATURE,)),
    ):
        if found := tuple(
            n for n, each in columns.items() if each.kind is kind and each.role in roles
        ):
            filled = tuple(name for name in found if not _is_mostly_gaps(table, name)) or found
            return _without_flags(table, filled) if kind is Kind.NUMBER else filled
    if timestamp := table.column_with(Role.TIMESTAMP):
        return (timestamp,)
    # With no text beside them, counters or labels must be what was meant.
    return () if text_columns(table) else tuple(table.numbers.columns)


def _without_flags(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    """These numeric columns without those of two values, unless such flags are most of the data.

    The gap between a flag's values is wider than any between groups, so it would be the result.
    """
    if len(table) < _FEWEST_ROWS_TO_SHOW_A_FLAG or len(names) > _MOST_COLUMNS_BESIDE_COORDINATES:
        return names
    flags = {name for name in names if is_flag(table.numbers[name])}
    others = tuple(name for name in names if name not in flags)
    return others if len(others) >= len(flags) else names


def is_flag(column: pl.Series) -> bool:
    """Whether a column has just two values, which are 0 and 1, 1 and 2, or -1 and 1."""
    if sample_of(column).drop_nulls().n_unique() > 2:
        return False
    low, high = column.min(), column.max()
    return (low, high) in _FLAG_VALUES and bool(((column == low) | (column == high)).all())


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
    for pattern in name_hints.NAMES:
        for name in texts:
            if is_like(name, pattern) and not is_like(name, name_hints.CLASS):
                return name
    is_first = texts and texts[0] == table.cells.columns[0]
    return texts[0] if is_first and variety(table.cells[texts[0]]) > 0.9 else None


def _class_column(table: Table, undecided: list[str]) -> str | None:
    # Next to a column "role", a column "cluster" is our own earlier export, not a true class.
    exported = "role" in undecided
    for name in reversed(undecided):
        is_result = exported and name_hints.words_of(name) == "cluster"
        if is_like(name, name_hints.CLASS) and not is_result and _is_discrete(table, name):
            return name
    return undecided[-1] if undecided and _is_unnamed_class(table, undecided[-1]) else None


def _is_unnamed_class(table: Table, name: str) -> bool:
    """Whether an unnamed last column looks like a class: a few repeated words, or small integers.

    Integers count only if the two numeric columns before them hold fractions.
    """
    if table.cells.width < 3 or _is_mostly_gaps(table, name):
        return False
    if not is_like(name, name_hints.UNNAMED) or name != table.cells.columns[-1]:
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
    # `name in table.numbers` would list every column each time.
    column = table.numbers.get_column(name, default=table.cells[name])
    return column.null_count() * 2 > len(table)


def _is_issued_number(table: Table, name: str) -> bool:
    """Whether a column holds identifiers, such as customer numbers, and not quantities."""
    first = table.numbers[name][0]
    is_leading = name == table.cells.columns[0] and table.cells.width > 1
    is_hinted = is_like(name, name_hints.ID_IF_ISSUED)
    is_unnamed = is_leading and is_like(name, name_hints.UNNAMED) and _has_header(table)
    is_long = first is not None and first >= 10 ** (_FEWEST_DIGITS_OF_A_SERIAL - 1)
    is_numbered = is_like(name, name_hints.THING_NUMBERED)
    if not ((is_hinted or is_unnamed or is_long or is_numbered) and _is_discrete(table, name)):
        return False
    sample = sample_of(table.numbers[name]).drop_nulls()
    if is_numbered or sample.is_empty():
        return is_numbered
    digits = sample.abs().clip(1).log10().floor() + 1
    length = int(digits[0]) if digits.n_unique() == 1 else 0
    if is_long and length and (is_hinted or length > 15):
        return True
    if variety(table.numbers[name]) <= 0.95:
        return False
    if is_hinted:
        return (is_leading and len(name) > len("no.")) or sample.is_sorted() or length > 3
    return is_leading and len(sample) >= 10 and (sample.is_sorted() if is_unnamed else length > 0)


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


def _is_discrete(table: Table, name: str) -> bool:
    """Whether it holds whole numbers or words."""
    if (numbers := table.numbers.get_column(name, default=None)) is not None:
        return (sample_of(numbers) % 1 == 0).all()
    return table.columns[name].kind in (Kind.TEXT, Kind.CATEGORY, Kind.BOOLEAN)
