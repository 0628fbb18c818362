"""Converting new rows to the columns, categories, groups and times of a finished run."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from densiscope.api import Distances, Floats, InputError, Metric, Table
from densiscope.columns.column_choice import numbers_of, own_columns, withheld
from densiscope.columns.settling import settled
from densiscope.columns.sparsity import in_form_of
from densiscope.engine.array_tables import rows_of, table_with_columns, with_arrays
from densiscope.engine.settings import Settings
from densiscope.engine.sources import Source
from densiscope.engine.table_pipeline import Pipeline
from densiscope.expressions.cloud_functions import reads_position
from densiscope.filter.row_filter import columns_in, without_row_lists
from densiscope.host.phrases import counted, listed
from densiscope.predict.carried_settings import ROW_LISTS_DROPPED
from densiscope.predict.column_matching import (
    conformed,
    conformed_with_position,
    namesake,
    own_names_of,
    with_conventions,
)
from densiscope.predict.misread_positions import with_true_system
from densiscope.predict.new_matrices import distances_to, in_columns_of
from densiscope.prepare.groups_and_times import (
    groups_like,
    time_origin,
    times_of,
)
from densiscope.prepare.points import Points, Rows, Values, column_values, given_values
from densiscope.prepare.row_arrays import RowArrays


class NewValues(NamedTuple):
    """New rows prepared for a run, with notes for the user.

    `columns` has the new table's own names for the run's columns, if it holds them unchanged.
    """

    rows: Rows
    columns: tuple[str, ...]
    notes: list[str]


def new_rows(
    source: Source, settings: Settings, own: Points, points: Any, given: RowArrays
) -> NewValues:
    """Prepare new rows, from a table, array or list, as the run's `own` points were prepared."""
    metric = source.registry.metrics[settings.metric]
    for name, values, ours in (("by", given.groups, own.groups), ("time", given.times, own.times)):
        if values is not None and ours is None:
            raise InputError(f"The run had no {name}, so the new rows cannot have one.")
    if isinstance(source, Pipeline) and (
        isinstance(own.values, Distances) or source.table.matrix_column in settings.columns
    ):
        new = _of_matrix(source, settings, own, points, given)
    elif isinstance(own.values, Distances):
        new = NewValues(distances_to(own.values, points, ()), (), [])
    elif isinstance(source, Pipeline):
        if isinstance(points, Table) and points.matrix_column:
            raise InputError("The run used an expanded matrix, so set `dense` to `true`.")
        if not isinstance(points, Table):
            values = _of_width(rows_of(points), len(settings.columns))
            points = table_with_columns(values, settings.columns)
        new = _of_table(source, settings, own, settled(points), given)
    else:
        width = source.rows(settings).values.shape[1]
        new = NewValues(Rows(_of_width(_values_of(points, metric), width)), (), [])
    rows, count = new.rows, len(new.rows.values)
    if not isinstance(own.values, Distances):
        rows = replace(rows, values=in_form_of(own.values, rows.values))
    if source.arrays.groups is not None:
        rows = replace(rows, groups=_given_groups(source.arrays, own.row_count, given, count))
    if source.arrays.times is not None:
        rows = replace(rows, times=_given_times(source.arrays, given, count))
    return NewValues(rows, new.columns, new.notes + _notes_on_unseen_values(rows, own, settings))


def _of_matrix(
    source: Pipeline, settings: Settings, own: Points, points: Any, given: RowArrays
) -> NewValues:
    """Rows whose values come as one matrix. A table still gives the filter, groups and times."""
    import polars as pl

    model, metric, notes = source.table, source.registry.metrics[settings.metric], list[str]()
    if isinstance(own.values, Distances):
        rows = distances_to(own.values, points, settings.columns)
    else:
        assert model.matrix is not None
        if isinstance(points, Table):
            values, notes = in_columns_of(model.matrix, points)
        else:
            values = points
        rows = Rows(_of_width(given_values(values, metric), model.matrix.shape[1]))
    table = points
    if not isinstance(table, Table):
        table = Table.from_frame(pl.DataFrame({"row": np.arange(len(rows.values))}))
    table = settled(table)
    rest = _of_table(source, replace(settings, columns=()), own, table, given)
    rows = replace(rest.rows, values=rows.values, unusable={**rest.rows.unusable, **rows.unusable})
    return NewValues(rows, own_names_of(table, model, settings.columns), notes + rest.notes)


def _of_table(
    source: Pipeline, settings: Settings, own: Points, table: Table, given: RowArrays
) -> NewValues:
    model, metric = source.table, source.registry.metrics[settings.metric]
    # The table is already shaped, and under `per` its rows were filtered before that.
    own_filter = "" if settings.per else settings.where
    settings = replace(settings, derive=(), where=own_filter, per=None, summaries=())
    where, by, time = without_row_lists(settings.where), settings.by, settings.time
    beside = {by: given.groups, time: None if given.times is None else given.time_values}
    table = with_arrays(table, {n: v for n, v in beside.items() if n and v is not None})
    # A new row's weight does not affect its label, but a missing weight excludes it, as in the run.
    weights = settings.weights if namesake(table, settings.weights or "") else None
    needed = [*settings.columns, *filter(None, (by, time, weights)), *columns_in(model, where)]
    conform = conformed_with_position if reads_position(where) else conformed
    new, groups = conform(table, with_true_system(model, table, source.registry), needed), None
    if by:
        groups = groups_like(new, model, by)
    rows = Rows(
        column_values(new, settings.columns, metric, own.recipe.categories)
        if len(new) and settings.columns
        else np.empty((0, len(settings.columns))),
        numbers_of(new, weights).to_numpy() if weights else None,
        withheld(table) | Pipeline(new, source.registry).unusable(replace(settings, where=where)),
        own.recipe.categories,
        groups,
        times_of(new, time, time_origin(model, time)) if time else None,
    )
    columns = own_names_of(with_conventions(table, model), model, settings.columns)
    return NewValues(rows, columns, [ROW_LISTS_DROPPED] if where != settings.where else [])


def _values_of(points: Any, metric: Metric) -> Values:
    if not isinstance(points, Table):
        return given_values(points, metric)
    table = settled(points)
    if table.matrix is not None:
        return given_values(table.matrix, metric)
    return column_values(table, tuple(own_columns(table)), metric)


def _of_width(values: Values, width: int) -> Values:
    if len(values) and values.shape[1] != width:
        raise InputError(
            f"The run used {counted(width, 'column')}, and the new rows have {values.shape[1]}. "
            "Give a list of rows, even for one row."
        )
    return values if len(values) else np.empty((0, width))


def _given_groups(own: RowArrays, own_count: int, new: RowArrays, count: int) -> Floats | None:
    if new.groups is None:
        raise InputError("The run had groups, so give by: the group of each new row.")
    known: dict[object, int] = {}
    own.group_numbers(own_count, known)
    return new.group_numbers(count, known)


def _given_times(own: RowArrays, new: RowArrays, count: int) -> Floats | None:
    if new.times is None:
        raise InputError("The run had times, so give time: that of each new row.")
    if new.time_unit != own.time_unit:
        kind = "dates or durations" if own.time_unit else "plain numbers"
        raise InputError(f"time must hold {kind}, as it did in the run.")
    return new.seconds(count, own.time_origin)


def _notes_on_unseen_values(rows: Rows, own: Points, settings: Settings) -> list[str]:
    """Notes on the rows that have a category, a group or a time that the run did not have."""
    notes = []
    others = {
        settings.columns[place]: rows.values[:, place] == len(names)
        for place, names in rows.categories.items()
    }
    if names := [name for name, flags in others.items() if flags.any()]:
        count = int(np.logical_or.reduce(list(others.values())).sum())
        notes.append(f"Found a new category of {listed(names)} in {counted(count, 'row')}.")
    if rows.groups is not None and own.groups is not None:
        is_other = ~np.isin(rows.groups, own.groups) & ~np.isnan(rows.groups)
        if count := int(is_other.sum()):
            notes.append(f"No cluster exists in the group of {counted(count, 'row')}.")
    if rows.times is not None and own.times is not None:
        first, last = own.times.min() - own.time_reach, own.times.max() + own.time_reach
        if count := int(((rows.times < first) | (rows.times > last)).sum()):
            notes.append(
                f"The period that the run covered does not include {counted(count, 'row')}."
            )
    return notes
