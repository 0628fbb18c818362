"""Opening a file that follows an earlier one, such as next month's, and labelling its rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from densiscope.api import InputError, Table, Value
from densiscope.columns.times import describe_date_doubt, doubtful_dates
from densiscope.describe.run_record import RunRecord
from densiscope.host.registry import Registry
from densiscope.predict.column_matching import with_conventions, with_measures_of
from densiscope.storage.opening import open_table, read_unambiguous, without_cell_doubts
from densiscope.storage.project import Project, is_project, load_project

if TYPE_CHECKING:
    import polars as pl

_MARKED, _EITHER_MARK = r"\d[.,]\d", r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
_ROWS_LOOKED_AT = 2000


def load_shown(path: Path) -> tuple[Project, RunRecord | None]:
    """Load a project, and return it with the run that it shows, or else its last run."""
    if not is_project(path):
        raise InputError(
            f"{path.name} is not a Densiscope project. Save one in the window, or with: "
            "densiscope cluster FILE -o NAME.densiscope"
        )
    project = load_project(path)
    shown = [each for each in project.records if each.number == project.shown]
    return project, next(iter(shown or project.records[::-1]), None)


def open_like(
    path: Path, registry: Registry, model: Table, options: Mapping[str, object] = {}
) -> Table:
    """Read a file, settling whatever it and `options` leave in doubt as was done for `model`."""
    table = open_table(path, registry, options)
    if not is_project(path):
        hints = {n: value for n, value in _hints(table, model) if options.get(n) is None}
        table = open_table(path, registry, {**options, **hints}) if hints else table
    old = {describe_date_doubt(table, name) for name in doubtful_dates(table, table.features)}
    table = with_measures_of(with_conventions(table, model), model)
    new = (describe_date_doubt(table, name) for name in doubtful_dates(table, table.features))
    return replace(table, doubts=(*(each for each in table.doubts if each not in old), *new))


def read_like(
    path: Path, registry: Registry, model: Table | None, options: Mapping[str, object] = {}
) -> Table:
    """Read a file as `open_like` does, but raise `InputError` if its cells stay ambiguous.

    This is for callers that have no user to ask.
    """
    if model is None:
        return read_unambiguous(path, registry, options)
    return without_cell_doubts(open_like(path, registry, model, options))


def _hints(table: Table, model: Table) -> Iterator[tuple[str, Value]]:
    """Yield the model's reader options with which the table should be read again."""
    ours, theirs = table.options, model.options
    for part in ("sheet", "layer"):
        is_open = theirs.get(part) != ours.get(part) or table.doubts
        if is_open and theirs.get(part) in table.choices.get(part, ()):
            yield part, theirs[part]
    decimal = theirs.get("decimal")
    is_alike = "decimal" in ours and ours.get("separator") == theirs.get("separator")
    if is_alike and (table.doubts or decimal != ours["decimal"]) and _marked_numbers(model).len():
        marked = _marked_numbers(table)
        if marked.len() and marked.str.contains(_EITHER_MARK).all():
            yield "decimal", decimal


def _marked_numbers(table: Table) -> pl.Series:
    """Return a sample of the numeric cells that have a point or a comma between digits."""
    import polars as pl

    cells = table.cells.select(table.numbers.columns).select(pl.selectors.string())
    cells = cells.gather_every(1 + len(table) // _ROWS_LOOKED_AT)
    texts = pl.concat([pl.Series([], dtype=pl.String), *cells])
    return texts.filter(texts.str.contains(_MARKED))
