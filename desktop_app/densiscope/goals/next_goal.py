"""Offering another goal when the search for natural groups has found none."""

from densiscope.engine.reasons import Verdict
from densiscope.engine.run import Run
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.goals.planning import rated_goals
from densiscope.suggest.advice import Advice, Remedy


def with_next_goal(pipeline: Pipeline, run: Run, advice: Advice | None) -> Advice | None:
    """Return the advice. After "no groups", its remedy is the other goal that suits best."""
    if not advice or run.reason.verdict != Verdict.NO_GROUPS:
        return advice
    for rating, goal in rated_goals(pipeline):
        if rating > 0 and goal.name not in (run.settings.find, Settings.find):
            label = f"Find {(goal.label or goal.name).lower()}"
            return advice._replace(remedy=Remedy(label, "find", goal.name))
    return advice
