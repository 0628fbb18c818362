"""Which columns to cluster on, and which name or classify the rows. Loads no polars on import."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import InputError, Metric, Table
from densiscope.host.phrases import listed

if TYPE_CHECKING:
    import polars as pl

# These match a name's words, in lower case and without units.
_ID = re.compile(
    r"(.* )?(id|uuid|guid|objectid|fid|zip|zipcode|zip code|postcode|postal code|fips|phone)"
    r"|id .*|idx|index|#|(row|record|case|serial) ?(id|no|num|number|names?|index)|unnamed 0"
)
_CLASS = re.compile(
    r"((true|ground truth) )?(class|label|target|species|category|group|cluster|truth|variety)"
    r"(e?s)?( (label|id|name))?"
)
_RESULT = re.compile(r"(cluster|role)( \d+)?")
_NAMES = (r"names?", r".* name", r"title|word|text|term|string|sequence|place|description")
_UNNAMED = re.compile(r"column \d+|v\d+|\d+")
_COORDINATES = (
    (("x",), ("y",), ("z",)),
    (("longitude", "lon", "long", "lng", "经度"), ("latitude", "lat", "纬度")),
    (("easting",), ("northing",)),
)
_AROUND_AXIS = r"(?:(?:pos|position|coord|coordinate|centroid|center|centre|point|decimal|gps) ?)?"
_AFTER_AXIS = r"(?: ?(?:pos|position|coord|coordinate)| (?:[kcmuµμn]?m|px|ft|dd|deg|degrees))?"
# In a table this wide, x and y are two features or words among many.
_MOST_COLUMNS_BESIDE_COORDINATES = 100
_SAMPLE = 1000


def choose_columns(table: Table, metric: Metric) -> tuple[str, ...]:
    """The default features for `metric`."""
    if metric.columns:
        return _named_by(metric, table)
    if metric.takes == "sequences" and (names := name_column(table)):
        return (names,)
    features = () if metric.takes == "text" else _features(table)
    if metric.takes == "mixed":
        features += _categories(table)
    if features:
        return features
    if metric.takes != "numbers" and (text := name_column(table) or _most_varied_text(table)):
        return (text,)
    if metric.takes != "text" and table.numbers.width:
        return tuple(table.numbers.columns)  # Only counters or labels, so they are what was meant.
    wanted = "text" if metric.takes == "text" else "numbers"
    raise InputError(
        f"The {metric.name} metric needs {wanted}, and no column holds any. "
        f"{'For text, use the edit metric. ' * (wanted == 'numbers')}"
        f"The columns are: {listed(table.cells.columns)}."
    )


def name_column(table: Table) -> str | None:
    texts = _text_columns(table)
    for pattern in _NAMES:
        for name in texts:
            if re.fullmatch(pattern, _words(name)) and not _CLASS.fullmatch(_words(name)):
                return name
    first = texts[0] if texts and texts[0] == table.cells.columns[0] else None
    return first if first and _variety(table.cells[first]) > 0.9 else None


def class_column(table: Table) -> str | None:
    features = set(table.features)
    names = [name for name in table.cells.columns if name not in features]
    # Beside role, cluster is an earlier result of this program and not the truth.
    exported = "role" in names
    for name in reversed(names):
        words = _words(name)
        if (
            _CLASS.fullmatch(words)
            and not (exported and words == "cluster")
            and _is_discrete(table, name)
        ):
            return name
    return names[-1] if names and _is_unnamed_class(table, names[-1]) else None


def resolve(table: Table, given: Sequence[str]) -> tuple[str, ...]:
    """Columns by name, in any letter case where that is unambiguous, or by position from 1."""
    columns = table.cells.columns
    exact, found = set(columns), dict[str, None]()
    for wanted in map(str, given):
        matches = [wanted]
        if wanted not in exact:
            wanted = wanted.strip()
            matches = [name for name in columns if name.casefold() == wanted.casefold()]
        if not matches and wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
            matches = [columns[int(wanted) - 1]]
        if not matches:
            raise InputError(f"There is no column {wanted!r}. The columns are: {listed(columns)}.")
        if len(matches) > 1:
            raise InputError(f"The column {wanted!r} could be any of: {listed(matches)}.")
        if matches[0] in found:
            raise InputError(f"The column {matches[0]!r} is chosen twice.")
        found[matches[0]] = None
    return tuple(found)


def numbers_of(table: Table, name: str) -> pl.Series:
    """A column as Float64, with null where a cell is no number. It need not be a numeric one."""
    import polars as pl

    with suppress(pl.exceptions.ColumnNotFoundError):
        return table.numbers.get_column(name)
    column = table.cells[name]
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        column = column.cast(pl.String).str.strip_chars()
        if table.options.get("decimal") == ",":
            column = column.str.replace_many({".": "?", ",": "."})
    elif not (column.dtype.is_temporal() or column.dtype in (pl.Boolean, pl.Null)):
        raise InputError(f"The column {name!r} holds {column.dtype}, which cannot be numbers.")
    return column.to_physical().cast(pl.Float64, strict=False)


@lru_cache(maxsize=20_000)
def _words(name: str) -> str:
    """ "PositionX [nm]" becomes "position x"."""
    name = re.sub(r"(?<=\S)\s*[\[(].*[\])]$", "", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", name.lower()))


def _find_axes(table: Table, axes: Sequence[Sequence[str]], prefix: str = "") -> list[str]:
    """A column for each axis, up to the first that has none."""
    found = []
    for usual in axes:
        stem = "|".join(re.escape(_words(name)) for name in usual)
        pattern = re.compile(f"{prefix or _AROUND_AXIS}(?:{stem}){_AFTER_AXIS}")
        matches = [name for name in table.numbers.columns if pattern.fullmatch(_words(name))]
        if not matches:
            break
        found.append(matches[0])
    return found


def _named_by(metric: Metric, table: Table) -> tuple[str, ...]:
    for prefix in ("", "(?:.* )?"):  # The second finds pickup_latitude.
        if len(found := _find_axes(table, metric.columns, prefix)) == len(metric.columns):
            return tuple(found)
    # Their order is not guessed: latitude and longitude swapped give plausible, wrong clusters.
    raise InputError(
        f"The {metric.name} metric needs {' and '.join(usual[0] for usual in metric.columns)}. "
        f"Choose those columns, in that order, from: {listed(table.cells.columns)}."
    )


def _features(table: Table) -> tuple[str, ...]:
    if table.features:
        return table.features
    if table.numbers.width <= _MOST_COLUMNS_BESIDE_COORDINATES:
        for axes in _COORDINATES:
            if len(found := _find_axes(table, axes)) > 1:
                return (*found[:2], *(z for z in found[2:] if not _is_sparse(table, z)))
    label, first = class_column(table), table.cells.columns[0]
    names = tuple(
        name
        for name, column in zip(table.numbers.columns, table.numbers, strict=True)
        if not (
            name == label
            or (_is_named_as_id(table, name) and _is_discrete(table, name))
            or _is_counter(column, first=name == first)
            or _is_code(table.cells[name])
        )
    )
    return tuple(name for name in names if not _is_sparse(table, name)) or names


def _categories(table: Table) -> tuple[str, ...]:
    """Text columns whose values repeat, apart from the true class and an earlier result."""
    roles = name_column(table), class_column(table)
    plain = (n for n in _text_columns(table) if n not in roles and not _is_named_as_id(table, n))
    return tuple(name for name in plain if _variety(table.cells[name]) < 0.9)


def _is_named_as_id(table: Table, name: str) -> bool:
    if name == "column 1":  # pandas and R leave the header of their row numbers blank.
        return table.cells.width > 1 and "column 2" not in table.cells
    return bool(_ID.fullmatch(_words(name)) or _RESULT.fullmatch(_words(name)))


def _is_sparse(table: Table, name: str) -> bool:
    """A column that is mostly gaps would exclude most rows."""
    return table.numbers[name].null_count() * 2 > len(table)


def _is_counter(column: pl.Series, *, first: bool) -> bool:
    """0, 1, 2... or 1, 2, 3..., or from any start in a long table's first column."""
    if len(column) < 5 or column[0] is None or column[1] != column[0] + 1:
        return False
    starts = column[0] in (0, 1) or (first and len(column) >= 20 and column[0] % 1 == 0)
    return starts and (column - column[0] == np.arange(len(column))).all()


def _is_code(cells: pl.Series) -> bool:
    """Digits of one length with leading zeros, such as 00501, or too many to be a quantity."""
    first = cells[0]
    if not isinstance(first, str) or len(first) < 4 or not first.isdecimal():
        return False
    sample = _sample(cells).drop_nulls()
    same = sample.str.contains(f"^[0-9]{{{len(first)}}}$").all()
    return same and (len(first) > 15 or sample.str.starts_with("0").any())


def _is_discrete(table: Table, name: str) -> bool:
    if name in table.numbers:
        return (_sample(table.numbers[name]) % 1 == 0).all()
    return not table.cells[name].dtype.is_nested()


def _is_unnamed_class(table: Table, name: str) -> bool:
    """With no header: a last column of a few repeated words, or integers beside fractions."""
    if not _UNNAMED.fullmatch(_words(name)) or table.cells.width < 3:
        return False
    if not _is_discrete(table, name) or _variety(table.cells[name]) > 0.25:
        return False
    if name not in table.numbers:
        return True
    before = table.numbers.columns[-3:-1]
    labels = _sample(table.numbers[name]).drop_nulls().unique()
    # Labels run on from -1, 0 or 1 with few gaps, which tells them from a count or a height.
    compact = bool(labels.is_between(-1, 2 * len(labels)).all())
    return compact and len(before) == 2 and not any(_is_discrete(table, other) for other in before)


def _text_columns(table: Table) -> list[str]:
    import polars as pl

    numeric, kinds = set(table.numbers.columns), (pl.String, pl.Categorical, pl.Enum)
    return [c.name for c in table.cells if c.name not in numeric and c.dtype in kinds and c.count()]


def _most_varied_text(table: Table) -> str | None:
    texts = _text_columns(table)
    plain = [name for name in texts if not _ID.fullmatch(_words(name))] or texts
    return max(plain, key=lambda name: _variety(table.cells[name]), default=None)


def _sample(column: pl.Series) -> pl.Series:
    return column.gather_every(len(column) // _SAMPLE + 1)


def _variety(column: pl.Series) -> float:
    sample = _sample(column)
    return sample.n_unique() / max(len(sample), 1)
