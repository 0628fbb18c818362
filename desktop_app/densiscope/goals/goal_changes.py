"""How the user's changes to the settings bear on their goal, and the goal's on the settings."""

from dataclasses import replace

from densiscope.api import Value
from densiscope.engine.settings import PREPARATION, SETTINGS, UNCHOSEN, Planning, Settings
from densiscope.goals.added_formulas import with_formula_changes_noted, without_goal_formulas
from densiscope.shape.shaping import Shape


def with_goal(settings: Settings, name: str) -> Settings:
    """Return fresh settings for another goal. They keep only the user's rows and formulas."""
    settings = without_goal_formulas(settings)
    kept = {
        each: value
        for each, value in settings.in_use().items()
        if SETTINGS[each].outlasts_goal and each not in settings.planning.filled
    }
    return replace(
        UNCHOSEN.changed(kept), find=name, planning=Planning(is_due=True, chosen=(*kept, "find"))
    )


def with_goal_parameter(settings: Settings, name: str, value: Value) -> Settings:
    """Return the settings with one of the goal's parameters set, or with None left to the goal."""
    answers = {**settings.planning.parameters, name: value}
    planning = replace(
        settings.planning, parameters={n: v for n, v in answers.items() if v is not None}
    )
    # The user may have typed an eps since, and would then see nothing change.
    chosen = tuple(each for each in planning.chosen if each in SETTINGS)
    return _to_plan_again(
        replace(settings, parameters={}, planning=replace(planning, chosen=chosen))
    )


def with_choices_noted(old: Settings, new: Settings) -> Settings:
    """Return `new` after recording that the user chose whatever differs from `old`.

    The goal plans again if the change bears on its question, or if a value was left to it.
    """
    if new.planning != old.planning:  # The goal itself has changed, or whole settings were adopted.
        return new
    if new.find == Settings.find and not new.planning.is_due:
        return new
    changed = [name for name in SETTINGS if getattr(old, name) != getattr(new, name)]
    typed = [name for name, value in new.parameters.items() if old.parameters.get(name) != value]
    cleared = {
        *(old.parameters.keys() - new.parameters.keys()),
        *(set(new.left_open) - set(old.left_open)),
    }
    # What only followed the user's change, as the reach follows the time, is the goal's to choose.
    leaders = [name for name in changed if SETTINGS[name].follow and getattr(new, name)]
    followers = set(changed) - set(leaders) if leaders and len(changed) == 2 else set()
    unchosen = cleared | followers
    chosen = [name for name in (*old.planning.chosen, *changed, *typed) if name not in unchosen]
    if any(SETTINGS[name].type.needs_table and name not in Shape._fields for name in changed):
        # The user has named columns of the goal's summarised table, so that table must stay.
        chosen += [name for name in old.planning.filled if name in Shape._fields]
    filled = tuple(name for name in old.planning.filled if name not in (*chosen, *unchosen))
    planning = replace(new.planning, chosen=tuple(dict.fromkeys(chosen)), filled=filled)
    if typed or {"algorithm", *PREPARATION} & set(changed):
        # These speak of the goal's result, which another method or parameter replaces.
        planning = replace(planning, note="", in_use=())
    noted = replace(new, planning=planning)
    noted = with_formula_changes_noted(old, noted)
    bears_on_goal = any(SETTINGS[name].informs_goal for name in changed) or (
        cleared and not changed
    )
    return _to_plan_again(noted) if bears_on_goal and new.find != Settings.find else noted


def _to_plan_again(settings: Settings) -> Settings:
    """Return the settings without what their goal filled in."""
    settings = without_goal_formulas(settings)
    filled = settings.planning.filled
    reset = settings.changed({name: getattr(UNCHOSEN, name) for name in filled if name in SETTINGS})
    return replace(
        reset,
        parameters={
            name: value for name, value in settings.parameters.items() if name not in filled
        },
        left_open=tuple(name for name in PREPARATION if name in (*settings.left_open, *filled)),
        planning=replace(settings.planning, is_due=True, filled=(), note="", in_use=()),
    )
