"""Reading a new table's columns as those of an earlier table were read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from densiscope.api import Column, InputError, Kind, Role, Table
from densiscope.columns.cell_samples import as_text
from densiscope.columns.chosen_kinds import chosen_kinds, with_chosen_kinds
from densiscope.columns.column_choice import numbers_of, resolve
from densiscope.columns.kinds import compact_date_order
from densiscope.columns.name_hints import folded
from densiscope.columns.settling import CRS, DATE_ORDER, with_options
from densiscope.columns.times import date_column_of, doubtful_dates, unix_ticks_per_second
from densiscope.columns.units import length_ratio, symbol_of
from densiscope.host.phrases import listed

if TYPE_CHECKING:
    import polars as pl

_WORDS = (Kind.CATEGORY, Kind.TEXT)


def with_conventions(table: Table, model: Table) -> Table:
    """Return the table with the model's date order and coordinate system, where it has none.

    It also gets the kinds that the user chose for the model's columns.
    """
    kinds = {namesake(table, name): kind for name, kind in chosen_kinds(model).items()}
    table = with_chosen_kinds(
        table, {n: kind for n, kind in kinds.items() if n and not table.columns[n].chosen_kind}
    )
    if DATE_ORDER.name in model.options and DATE_ORDER.name not in table.options:
        table = with_options(table, {DATE_ORDER.name: model.options[DATE_ORDER.name]})
    columns = dict(table.columns)
    for name in doubtful_dates(table, tuple(columns)):
        known = namesake(model, name)
        if known and (order := model.columns[known].date_order) in ("dmy", "mdy"):
            columns[name] = replace(columns[name], date_order=order)
    table, ours, theirs = replace(table, columns=columns), table.position, model.position
    if theirs and theirs.crs and ours and not ours.crs and _has_axes_of(table, model):
        return with_options(table, {CRS.name: theirs.crs})
    return table


def conformed_with_position(table: Table, model: Table, names: list[str]) -> Table:
    """Return `conformed` columns, and with them the model's position if the table has its axes."""
    if not (position := model.position):
        return conformed(table, model, names)
    axes = [name for name in (position.x, position.y, position.z) if name and namesake(table, name)]
    read = conformed(table, model, [*names, *axes])
    if not {position.x, position.y} <= read.columns.keys():
        return read
    return replace(read, position=replace(position, z=namesake(read, position.z or "")))


def with_measures_of(table: Table, model: Table) -> Table:
    """Return the table with each column of digits taken for what it is in the model.

    The model's eps and time_eps keep their meaning only if its plain numbers do not become times,
    and its codes do not become quantities in a file where no code happens to have a letter.
    """
    position, kinds = table.position, {}
    axes = (position.x, position.y, position.z) if position else ()
    for name, theirs in model.columns.items():
        own = namesake(table, name)
        if own is None or own not in table.numbers or own in axes or table.columns[own].chosen_kind:
            continue
        kind = table.columns[own].kind
        if kind is Kind.DATETIME and theirs.kind is Kind.NUMBER:
            kinds[own] = "number"
        elif kind is Kind.NUMBER and theirs.is_code and theirs.role is not Role.CLASS:
            kinds[own] = "id" if theirs.role is Role.ID else "category"
    return with_chosen_kinds(table, kinds)


def namesake(table: Table, name: str) -> str | None:
    """The column of that name, or the only one that differs from it in case or padding alone."""
    if name in table.columns:
        return name
    alike = [each for each in table.columns if folded(each) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def conformed(table: Table, model: Table, names: Sequence[str]) -> Table:
    """Return the table's rows as the model's columns `names`, matched by name and read alike.

    Positions are converted to the model's coordinate system. A missing column raises `InputError`.
    """
    import polars as pl

    table = with_conventions(table, model)
    names = [*names, *(date_column_of(model, name) for name in names)]
    clocks = (model.columns[name].clock for name in names)
    # A new file may have in one column the date and the time that the model has in two.
    names = list(dict.fromkeys([*names, *(n for n in clocks if n and namesake(table, n))]))
    axes = _axes(table, model, names)
    own_names = {name: namesake(table, name) for name in names if name not in axes}
    if missing := [name for name, own in own_names.items() if own is None]:
        wanted = list(dict.fromkeys(model.columns[name].made_from or name for name in missing))
        raise InputError(
            f"{table.file_name or 'The new data'} lacks the column{'s' if len(wanted) > 1 else ''} "
            f"{listed([repr(name) for name in wanted])}, which the run used. "
            f"It has: {listed(table.cells.columns)}."
        )
    _require_same_lengths(table, model, names)
    cells, numbers = dict(axes), dict(axes)
    columns = {name: model.columns[name] for name in axes}
    for name, own in own_names.items():
        assert own is not None
        cells[name], columns[name] = table.cells[own], _read_as(table, own, model.columns[name])
        reading = replace(table, columns={own: replace(columns[name], clock=None)})
        clock = model.columns[name].clock
        columns[name] = replace(columns[name], clock=clock if clock in own_names else None)
        if name in model.numbers and columns[name].kind is not Kind.DATETIME:
            numbers[name] = _numbers(reading, own)
        kind = columns[name].kind
        is_forced = kind in (Kind.DATETIME, Kind.DURATION) and kind is not table.columns[own].kind
        if is_forced and len(table) and not _numbers(reading, own).count():
            raise InputError(f"The column {own!r} has no dates or times, as the run's had.")
    return Table(pl.DataFrame(cells), pl.DataFrame(numbers), options=table.options, columns=columns)


def own_names_of(table: Table, model: Table, names: Sequence[str]) -> tuple[str, ...]:
    """Return the table's names for the model's columns, or () if any is missing or reprojected."""
    found = tuple(filter(None, (namesake(table, name) for name in names)))
    return found if len(found) == len(names) and not _is_projected_anew(table, model) else ()


def _has_axes_of(table: Table, model: Table) -> bool:
    ours, theirs = table.position, model.position
    assert ours and theirs
    return (ours.x, ours.y) == (namesake(table, theirs.x), namesake(table, theirs.y))


def _is_projected_anew(table: Table, model: Table) -> bool:
    ours, theirs = table.position, model.position
    return bool(ours and theirs and ours.crs and theirs.crs and ours.crs != theirs.crs)


def _axes(table: Table, model: Table, names: Sequence[str]) -> dict[str, pl.Series]:
    """Return the table's coordinates under the model's column names and coordinate system.

    The result is empty if matching the columns by name already gives the right values.
    """
    import polars as pl

    ours, theirs = table.position, model.position
    if not (ours and theirs and ours.crs and theirs.crs and {theirs.x, theirs.y} & set(names)):
        return {}
    has_names = namesake(table, theirs.x) and namesake(table, theirs.y)
    # The copy of z can be made only if the file itself says what unit z has.
    copy = model.scaled_z
    lacks_copy = copy in names and copy not in table.columns and CRS.name not in table.options
    needs_converting = lacks_copy or _is_projected_anew(table, model)
    if has_names and not (_has_axes_of(table, model) and needs_converting):
        return {}
    x, y = numbers_of(table, ours.x), numbers_of(table, ours.y)
    if _is_projected_anew(table, model):
        from pyproj import Transformer
        from pyproj.exceptions import ProjError

        try:
            transformer = Transformer.from_crs(ours.crs, theirs.crs, always_xy=True)
        except ProjError:
            raise InputError(
                "The new positions cannot be converted to the run's coordinate system."
            ) from None
        x, y = map(pl.Series, transformer.transform(x.to_numpy(), y.to_numpy()))
    axes = {theirs.x: x, theirs.y: y}
    if ours.z and theirs.z:
        for name in filter(None, (theirs.z, model.scaled_z)):
            ratio = length_ratio(table.columns[ours.z].unit, model.columns[name].unit)
            axes[name] = numbers_of(table, ours.z) * ratio
    return {name: values for name, values in axes.items() if name in names}


def _require_same_lengths(table: Table, model: Table, names: Sequence[str]) -> None:
    """Refuse longer vectors, whose first elements would otherwise pass for the whole."""
    for whole in dict.fromkeys(model.columns[name].made_from for name in names):
        is_vector = whole and model.columns.get(whole, Column(Kind.VECTOR)).kind is Kind.VECTOR
        ours = sum(column.made_from == whole for column in table.columns.values())
        if whole and is_vector and ours and ours != (theirs := len(resolve(model, [whole]))):
            raise InputError(f"The vectors in {whole!r} have {ours} numbers, and not {theirs}.")


def _read_as(table: Table, name: str, model: Column) -> Column:
    """Return how to read a new column so that it matches the model's column.

    A few rows can pass for another kind, as when all of their codes happen to be digits.
    """
    own = table.columns[name]
    ours, theirs = own.unit_in_cells, model.unit_in_cells
    are_units_alike = (symbol_of(ours) or ours.lower()) == (symbol_of(theirs) or theirs.lower())
    if ours and theirs and model.kind is Kind.NUMBER and not are_units_alike:
        raise InputError(f"The column {name!r} is in {ours}, and the run's was in {theirs}.")
    if own.kind is model.kind or {own.kind, model.kind} == {Kind.NUMBER, Kind.BOOLEAN}:
        return replace(own, role=model.role, unit=own.unit or model.unit)
    if name in table.numbers and {own.kind, model.kind} == {Kind.NUMBER, Kind.DATETIME}:
        ticks = 0
        if model.kind is Kind.DATETIME and compact_date_order(table.numbers[name]) is None:
            ticks = unix_ticks_per_second(table.numbers[name]) or model.ticks_per_second
        return replace(model, date_order="ymd", ticks_per_second=ticks)
    if own.kind in _WORDS or model.kind in _WORDS:
        return replace(model, date_order=model.date_order or "ymd")
    raise InputError(
        f"The column {name!r} is of the kind {own.kind}, and the run's was {model.kind}."
    )


def _numbers(table: Table, name: str) -> pl.Series:
    """Return a column as numbers. A wholly missing column is NaN, as all nulls would be refused."""
    numbers = numbers_of(table, name)
    if not numbers.count() and as_text(table.cells[name]).str.contains(Table.MISSING).all():
        return numbers.fill_null(float("nan"))
    return numbers
