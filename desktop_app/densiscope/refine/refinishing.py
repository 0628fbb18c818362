"""Recognising an earlier run that needs only to be finished anew."""

from dataclasses import replace

from densiscope.describe.run_record import RunRecord
from densiscope.engine.settings import REFINING, SETTINGS, Settings


def can_refinish(record: RunRecord, settings: Settings) -> bool:
    """Whether the settings differ from the record's only in what follows the algorithm."""
    run = record.run
    has_own_result = bool(run.refinement) or not run.settings.is_refined
    is_final = not run.reason.is_provisional
    return has_own_result and is_final and _unrefined(record.asked) == _unrefined(settings)


def _unrefined(settings: Settings) -> Settings:
    """The part of the settings that decides the algorithm's result."""
    return replace(
        settings.changed({name: SETTINGS[name].default for name in REFINING}),
        least_size=settings.least_size if settings.count else 0,  # Only large clusters are counted.
        planning=replace(settings.planning, chosen=(), filled=(), added=(), declined=()),
    )
