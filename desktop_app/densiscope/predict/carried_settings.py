"""Carrying a run's settings over to other tables."""

from dataclasses import replace

from densiscope.api import Table
from densiscope.columns.units import symbol_of
from densiscope.engine.setting_changes import without_branches, without_suggestible
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.filter.row_filter import without_row_lists
from densiscope.predict.column_matching import namesake

ROW_LISTS_DROPPED = "The filter lists rows of the earlier table, so that part of it was left out."


def portable(pipeline: Pipeline, settings: Settings) -> Settings:
    """Return the settings in a form that can be applied to another table.

    Lists of rows in the filter and hand-picked branches are removed, as they fit only this table.
    So are edits, which `carry_edits` then translates.
    Distances get their unit where it is known, since another table may be in feet and not metres.
    """
    registry, unit = pipeline.registry, symbol_of(pipeline.distance_unit(settings))
    settings = without_branches(settings, registry)
    algorithm = registry.algorithms.get(settings.algorithm)
    if algorithm and settings.count:  # Another table needs other values to give that count.
        settings = without_suggestible(settings, registry)
    declared = algorithm.parameters if algorithm and unit else ()
    distances = {
        each.name: f"{value!r}{unit}"
        for each in declared
        if each.is_distance and isinstance(value := settings.parameters.get(each.name), float)
        if value < float("inf")
    }
    parameters = {**settings.parameters, **distances}
    where = without_row_lists(settings.where)
    return replace(settings, parameters=parameters, where=where, edits="")


def for_table(settings: Settings, table: Table, model: Table | None) -> Settings:
    """Return settings made for `model`, with the position columns renamed to those of `table`.

    For example, one file's `lat` and `lon` are another's `latitude` and `longitude`.
    """
    ours, theirs = table.position, model.position if model else None
    if not (ours and theirs and ours.crs and theirs.crs):
        return settings
    if ours.is_geographic != theirs.is_geographic:
        return settings
    axes = {theirs.x: ours.x, theirs.y: ours.y, theirs.z: ours.z}
    if model and (height := model.scaled_z):
        axes[height] = table.scaled_z or ours.z
    columns = (namesake(table, name) or axes.get(name) or name for name in settings.columns)
    return replace(settings, columns=tuple(columns))
