"""Making room for a run's derived columns in a file that has them already, as an export does."""

from collections.abc import Sequence
from dataclasses import replace

from densiscope.api import Table
from densiscope.engine.settings import Settings
from densiscope.predict.column_matching import namesake


def with_room_for_derived(table: Table, settings: Settings) -> Table:
    """Return the table with any namesake of a derived column renamed, and a note on each."""
    renaming = free_names(table, [name for name, _ in settings.derive])
    notes = (
        f"{old!r} is calculated again from its formula, so the file's own column was renamed "
        f"{new!r}."
        for old, new in renaming.items()
    )
    return replace(renamed(table, renaming), notes=(*table.notes, *notes)) if renaming else table


def free_names(table: Table, names: Sequence[str]) -> dict[str, str]:
    """Return a new, numbered name for each of the table's columns that has one of the names."""
    clashing = [found for name in names if (found := namesake(table, name))]
    taken = {*names, *table.cells.columns}
    return dict(zip(clashing, Table.unique_names([*taken, *clashing])[len(taken) :], strict=True))


def renamed(table: Table, renaming: dict[str, str]) -> Table:
    """Rename some columns. They cease to be default columns, or a part of the position."""
    if not renaming:
        return table
    position = table.position
    if position and {position.x, position.y} & renaming.keys():
        position = None
    elif position and position.z in renaming:
        position = replace(position, z=None)
    return replace(
        table,
        cells=table.cells.rename(renaming),
        numbers=table.numbers.rename(renaming, strict=False),
        columns={
            renaming.get(name, name): replace(each, clock=None) if each.clock in renaming else each
            for name, each in table.columns.items()
        },
        features=tuple(name for name in table.features if name not in renaming),
        position=position,
    )
