"""How a change of the derived columns or the key carries over to the other settings."""

from dataclasses import replace

from densiscope.api import Table
from densiscope.engine.setting_changes import with_columns, without_suggestible
from densiscope.engine.settings import UNCHOSEN, Settings
from densiscope.engine.table_pipeline import Pipeline

_OF_THE_SHAPE = ("derive", "where", "per", "summaries")


def with_shape(old: Settings, new: Settings, pipeline: Pipeline) -> Settings:
    """Return `new`, which differs from `old` in its shape, with the other settings made to fit.

    Another key makes other rows, so how to cluster them is chosen afresh. Otherwise the user's
    columns are kept if they still exist, while the default columns follow the new table's.
    """
    before, after = (pipeline.shaped(each).table for each in (old, new))
    if new.per != old.per:
        return for_other_key(new)
    new = _without_missing_columns(new, before, after)
    is_default = old.columns == before.features
    columns = after.features if is_default else tuple(n for n in old.columns if n in after.columns)
    if columns == old.columns:
        return new
    if not columns:
        return replace(new, columns=(), metric=UNCHOSEN.metric, parameters={})
    registry = pipeline.registry
    return without_suggestible(with_columns(new, columns, before, after, registry), registry)


def for_other_key(settings: Settings) -> Settings:
    """Return settings that keep the shape, the goal and the algorithm, and leave the rest open."""
    kept = {name: getattr(settings, name) for name in (*_OF_THE_SHAPE, "algorithm", "find")}
    return replace(UNCHOSEN.changed(kept), planning=settings.planning)


def _without_missing_columns(settings: Settings, before: Table, after: Table) -> Settings:
    """Return the settings without a group, time or weight whose column has gone."""
    gone = before.columns.keys() - after.columns.keys()
    unset = {name: None for name, column in settings.side_columns().items() if column in gone}
    if "time" in unset:
        unset["time_eps"] = None
    return settings.changed(unset)
