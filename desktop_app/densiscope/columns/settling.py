"""Settling, once, what a table's columns hold and are for."""

from collections.abc import Mapping
from dataclasses import replace

from densiscope.api import InputError, Parameter, Position, Role, Table, Value
from densiscope.columns.coordinate_systems import with_heights_under_new_system
from densiscope.columns.degrees import with_whole_degrees
from densiscope.columns.distance_tables import expanded
from densiscope.columns.kinds import with_kinds
from densiscope.columns.roles import plane_position, with_roles
from densiscope.columns.time_texts import DATE_ORDERS
from densiscope.columns.times import is_text_date
from densiscope.columns.units import symbol_of

EDITED = "Edited by sketching, so these are not the rows of the file."
"""The note on a table whose points were edited. Projects store it as a code."""

DATE_ORDER = Parameter(
    "date_order",
    str,
    label="Date order",
    help="For dates such as 03/04/2024: dmy for day first, mdy for month first, or ymd.",
    choices=DATE_ORDERS,
    choice_labels={"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"},
)
CRS = Parameter(
    "crs",
    str,
    label="Coordinate system",
    help="The map coordinate system that x and y are in, such as EPSG:27700. It is also written "
    "into exported maps.",
)
CONDENSED = Parameter(
    "condensed",
    bool,
    label="Condensed distances",
    help="Whether the numbers are a distance matrix written as one long list, in SciPy's "
    "condensed form (true or false).",
    choices=("true", "false"),
    choice_labels={"true": "Yes", "false": "No"},
)
TABLE_OPTIONS = (DATE_ORDER, CRS, CONDENSED)
"""The options that apply to a table of any format."""


def settled(table: Table) -> Table:
    """The table with a kind and a role for each column, its position and its default features."""
    is_settled = list(table.columns) == table.cells.columns and all(
        column.kind and column.role for column in table.columns.values()
    )
    if is_settled:
        return table
    # Numbers whose kind is declared are final, such as those that a project has stored.
    final = {name for name, column in table.columns.items() if column.kind}
    return with_roles(with_whole_degrees(with_kinds(table), final))


def with_options(table: Table, options: Mapping[str, Value]) -> Table:
    """Apply some of `TABLE_OPTIONS` to a settled table, and record them among its options."""
    if options.get(CONDENSED.name):
        table = expanded(table)
    if order := options.get(DATE_ORDER.name):
        table = _with_date_order(table, str(order))
    if crs := options.get(CRS.name):
        table = _with_crs(table, str(crs))
    given = {each.name: options[each.name] for each in TABLE_OPTIONS if options.get(each.name)}
    return replace(table, options={**table.options, **given})


def idle_options(table: Table) -> set[str]:
    """Return the names of the `TABLE_OPTIONS` that would have no effect on this table."""
    has_dates = any(is_text_date(table, name) for name in table.columns)
    applies = {
        DATE_ORDER.name: has_dates,
        CRS.name: table.position or table.numbers.width > 1,
        CONDENSED.name: 1 in table.numbers.shape,
    }
    return {name for name, holds in applies.items() if not (holds or table.options.get(name))}


def _with_date_order(table: Table, order: str) -> Table:
    """Apply a date order to the columns whose order is in doubt or whose years have two digits."""
    columns = dict(table.columns)
    for name, column in table.columns.items():
        if is_text_date(table, name):
            texts = table.cells[name].drop_nulls().head(100).cast(str)
            if not column.date_order or texts.str.contains(r"^\d\d?\D\d\d?\D\d\d\b").all():
                columns[name] = replace(column, date_order=order)
    return replace(table, columns=columns)


def _with_crs(table: Table, crs: str) -> Table:
    position, features = table.position, table.features
    is_projected = Position("", "", crs=crs).unit not in ("", "degree")
    if position and position.is_geographic and is_projected and not position.is_geometry:
        # It cannot be the system of a latitude and a longitude.
        position = plane_position(table) or position
        features = position.x, position.y
    if not position and len(table.features) in (2, 3):
        position = Position(*table.features)
    if not position:
        raise InputError("`crs` is set, but no columns are named as coordinates, such as x and y.")
    position = replace(position, crs=crs)
    if not position.unit:
        raise InputError(f"`crs` must be a coordinate system, such as EPSG:27700, not {crs!r}.")
    roles = (Role.LONGITUDE, Role.LATITUDE) if position.is_geographic else (Role.FEATURE,) * 2
    axes = {
        name: replace(table.columns[name], role=role, unit=symbol_of(position.unit))
        for name, role in zip((position.x, position.y), roles, strict=True)
    }
    notes = tuple(note for note in table.notes if note != Table.NO_CRS)
    columns = {**table.columns, **axes}
    placed = replace(table, position=position, columns=columns, features=features, notes=notes)
    return with_heights_under_new_system(placed, before=table)
