"""The derived columns and measures that a goal adds to the user's own.

Both kinds stand in the same setting. `Planning.added` says which are the goal's, and
`Planning.declined` which of the goal's the user has removed.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from densiscope.api import InputError
from densiscope.engine.setting_types import ClusterExpression
from densiscope.engine.settings import SETTINGS, Settings
from densiscope.expressions.formulas import NamedFormulas
from densiscope.expressions.parser import names_in

SHARED = tuple(name for name, each in SETTINGS.items() if each.adds_to_goal)
"""The settings that hold formulas of both the user and the goal."""


def with_goal_formulas(own: Settings, offered: Settings, columns: Collection[str]) -> Settings:
    """Return the user's settings with the formulas of `offered` added.

    A formula is left out if the user has one of that name, or removed it or one that it uses.
    `columns` are the table's own names.
    """
    needed = _names_used([offered.where]) | _folded(offered.columns)
    gone = _folded(name for _, name in own.planning.declined) - needed
    merged, added = {}, list[tuple[str, str]]()
    for setting in SHARED:
        users: NamedFormulas = getattr(own, setting)
        taken, goals = _folded(name for name, _ in users), []
        gone -= taken
        for name, formula in getattr(offered, setting):
            if _names_used([formula]) & (gone - _folded(columns)):
                gone.add(name.casefold())
            if name.casefold() not in taken | gone:
                goals.append((name, formula))
        # A formula can use only those before it.
        uses_users = _names_used(formula for _, formula in goals) & taken
        merged[setting] = (*users, *goals) if uses_users else (*goals, *users)
        added += [(setting, name) for name, _ in goals]
    return replace(own.changed(merged), planning=replace(own.planning, added=tuple(added)))


def without_orphans(
    keywords: Mapping[str, Any], offered: Settings, merged: Settings
) -> dict[str, Any]:
    """Return a goal's keywords without any ranking or condition on a measure that was left out."""
    missing = _folded(dict(offered.measures)) - _folded(dict(merged.measures))
    return {
        name: value
        for name, value in keywords.items()
        if not (name in SETTINGS and isinstance(SETTINGS[name].type, ClusterExpression))
        or not _names_used([value]) & missing
    }


def without_goal_formulas(settings: Settings) -> Settings:
    """Return the settings without the goal's formulas. Any that the user's use become theirs."""
    planning, kept = settings.planning, {}
    used = set() if "where" in planning.filled else _names_used([settings.where])
    for setting in reversed(SHARED):
        formulas = list[tuple[str, str]]()
        for name, formula in reversed(getattr(settings, setting)):
            if (setting, name) not in planning.added or name.casefold() in used:
                formulas.insert(0, (name, formula))
                used |= _names_used([formula])
        kept[setting] = tuple(formulas)
    return replace(settings.changed(kept), planning=replace(planning, added=()))


def with_formula_changes_noted(old: Settings, new: Settings) -> Settings:
    """Return `new` after recording which of the goal's formulas the user rewrote or removed."""
    added, declined = [], list(old.planning.declined)
    for setting, name in old.planning.added:
        before, after = (dict(getattr(each, setting)).get(name) for each in (old, new))
        if after is None:
            declined.append((setting, name))
        elif after == before:
            added.append((setting, name))
    planning = replace(new.planning, added=tuple(added), declined=tuple(declined))
    return replace(new, planning=planning)


def _names_used(formulas: Iterable[str]) -> set[str]:
    used = set()
    for formula in formulas:
        with suppress(InputError):  # The run reports a formula that cannot be read.
            used |= _folded(names_in(formula))
    return used


def _folded(names: Iterable[str]) -> set[str]:
    return {name.casefold() for name in names}
