"""Shaping a new table as a run's own table was shaped."""

from dataclasses import replace

from densiscope.api import InputError, Table
from densiscope.columns.settling import settled
from densiscope.engine.settings import Settings
from densiscope.engine.source_rows import describe_summarising
from densiscope.expressions.formulas import NamedFormulas
from densiscope.expressions.parser import names_in
from densiscope.filter.row_filter import without_row_lists
from densiscope.host.registry import Registry
from densiscope.predict.carried_settings import ROW_LISTS_DROPPED
from densiscope.predict.clashing_columns import free_names, renamed
from densiscope.predict.column_matching import conformed_with_position
from densiscope.predict.misread_positions import with_true_system
from densiscope.shape.derived_columns import with_cells
from densiscope.shape.shaping import Shaping, shape_table


def shaped_like(table: Table, own: Shaping, settings: Settings, registry: Registry) -> Shaping:
    """Return the new table with the run's derived columns, and under `per` summarised.

    The columns are read as the run's were. The table may lack any that only an unused summary read.
    """
    table, shape = settled(table), own.shape
    used = [*settings.columns, *settings.side_columns().values()]
    summaries = _needed(shape.summaries, used) or shape.summaries[:1]
    shape = shape._replace(where=without_row_lists(shape.where), summaries=summaries)
    names = shape.source_columns(own.source) or table.cells.columns[:1]
    withheld = table.metadata.get(Table.WITHHELD, b"").decode()
    names += [name for name in [withheld] if name in table.columns and name in own.source.columns]
    model = with_true_system(own.source, table, registry)
    is_known = set(names) <= model.columns.keys()
    read = conformed_with_position(table, model, names) if is_known else table
    read = replace(read, metadata=table.metadata)
    found = shape_table(read, shape, baseline=own.baseline)
    derived = _with_columns_of(table, found.derived, [name for name, _ in shape.derive])
    return replace(
        found, source=table, derived=derived, table=found.table if shape.per else derived
    )


def describe_shaping(new: Shaping, own: Shaping) -> list[str]:
    """Notes on how the new rows were summarised, and on the date that days were counted up to."""
    latest = new.baseline.latest if new.baseline else {}
    dates = dict.fromkeys(f"Days were counted up to {time.date()}." for time in latest.values())
    dropped = [ROW_LISTS_DROPPED] if new.shape.where != own.shape.where else []
    return [*describe_summarising(new), *dates, *dropped]


def require_table(settings: Settings) -> None:
    if settings.per:
        raise InputError(
            f"The run has one row for each {settings.per}, so the new rows must be a table or a "
            "data frame with that column."
        )


def _needed(formulas: NamedFormulas, names: list[str]) -> NamedFormulas:
    """The formulas that have one of the names, with the earlier formulas that those use."""
    used, kept = {name.casefold() for name in names}, []
    for name, formula in reversed(formulas):
        if name.casefold() in used:
            kept.append((name, formula))
            used |= {each.casefold() for each in names_in(formula)}
    return tuple(reversed(kept))


def _with_columns_of(table: Table, other: Table, names: list[str]) -> Table:
    """Add some columns of another table. A namesake stays, under a name with a number."""
    table = renamed(table, free_names(table, names))
    table = with_cells(table, [(other.cells[name], other.columns[name]) for name in names])
    return table if table.position else replace(table, position=other.position)
