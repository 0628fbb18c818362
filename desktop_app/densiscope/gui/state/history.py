"""The current settings, the ways to change them, and Undo and Redo."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from PySide6.QtCore import QObject, Signal

from densiscope.api import Algorithm, Table, Value
from densiscope.engine import setting_changes
from densiscope.engine.settings import Settings
from densiscope.goals.goal_changes import with_choices_noted
from densiscope.gui.state.plugins_model import Plugins
from densiscope.gui.state.runs import Runs

Revert: TypeAlias = Callable[[], "Revert"]
"""A function that undoes an edit of the points, and returns the function that redoes it."""


class _Step(NamedTuple):
    settings: Settings
    revert: Revert | None = None


class History(QObject):
    """The current settings, with the Undo and Redo stacks, which also hold edits of the points.

    `changed` is emitted on every change. `edited` is emitted after it if a new run is needed.
    """

    changed = Signal()
    edited = Signal()

    def __init__(self, plugins: Plugins, runs: Runs) -> None:
        super().__init__(plugins)
        self._plugins, self._runs = plugins, runs
        self.reset(Settings())

    def reset(self, settings: Settings) -> None:
        """Set the settings and clear the Undo and Redo stacks. Emits no signal."""
        self.settings = settings
        self.past: list[_Step] = []
        self.undone: list[_Step] = []
        # The suggested values that stayed in the settings when the user typed an eps.
        self._left_by_suggestion: dict[str, Value] = {}
        self.begin_entry()

    @property
    def algorithm(self) -> Algorithm | None:
        """The chosen algorithm, or None if a plugin that the settings need is missing."""
        return self._plugins.algorithm_for(self.settings)

    def change(self, settings: Settings) -> None:
        """Change the settings as an undoable step, and emit `edited`, which starts a run."""
        settings = setting_changes.without_stale_branches(
            self.settings, settings, self._plugins.registry
        )
        settings = with_choices_noted(self.settings, settings)
        if settings != self.settings:
            self.change_without_run(settings)
            self.edited.emit()

    def change_without_run(self, settings: Settings) -> None:
        """Change the settings as an undoable step without starting a run, as for a restored run."""
        if settings != self.settings:
            self.past.append(_Step(self.settings))
            self.undone.clear()
        self.replace_current(settings)

    def note_edit(self, settings: Settings, revert: Revert) -> None:
        """Record an edit of the points and its new settings as one undoable step.

        Emits no signal.
        """
        self.past.append(_Step(self.settings, revert))
        self.undone.clear()
        self.settings = settings
        self.begin_entry()  # Cancelling a typed value must not undo this edit too.

    def replace_current(self, settings: Settings) -> None:
        """Replace the settings without an undoable step, as when defaults are filled in."""
        self.settings = settings
        self.changed.emit()

    def begin_entry(self) -> None:
        """Remember the state before the user types a value, which takes effect as it is typed."""
        self._before_entry = self.settings, list(self.past), list(self.undone)

    def take_back_entry(self) -> bool:
        """Return to the state at `begin_entry`. Returns whether that needs a new run."""
        settings, past, undone = self._before_entry
        if settings == self.settings:
            return False
        self.past, self.undone = list(past), list(undone)
        self.replace_current(settings)
        self.edited.emit()
        return True

    def set_parameters(self, values: Mapping[str, Value]) -> None:
        shown = self._runs.shown.run if self._runs.shown else None
        new = setting_changes.with_parameters(self.settings, values, shown, self._plugins.registry)
        added = {n: v for n, v in new.parameters.items() if n not in self.settings.parameters}
        left = self._left_by_suggestion | added
        self._left_by_suggestion = {n: v for n, v in left.items() if n not in values}
        self.change(new)

    def set_algorithm(self, name: str) -> None:
        self.change(setting_changes.with_algorithm(self.settings, name, self._plugins.registry))

    def set_metric(self, name: str) -> None:
        """Choose the metric. The name "" leaves the choice to the suggestion."""
        registry, past = self._plugins.registry, [step.settings for step in self.past]
        settings = (
            setting_changes.with_metric(self.settings, name, registry, past)
            if name
            else self.settings
        )
        self.change(setting_changes.with_preparation(settings, "metric", name, registry))

    def set_scale(self, scale: str) -> None:
        self.change(
            setting_changes.with_preparation(self.settings, "scale", scale, self._plugins.registry)
        )

    def set(self, name: str, value: object, table: Table) -> None:
        """Change one declared setting, along with whatever follows from that."""
        settings, registry = self.settings, self._plugins.registry
        left = self._left_by_suggestion.items()
        suggested = [each for each, given in left if settings.parameters.get(each) == given]
        self.change(setting_changes.with_setting(settings, name, value, table, registry, suggested))

    def set_filter(self, where: str) -> None:
        self.change(replace(self.settings, where=where))

    def suggest(self) -> None:
        """Clear the algorithm's numeric parameters, so that the next run suggests them."""
        if self.algorithm:
            self.change(setting_changes.without_suggestible(self.settings, self._plugins.registry))

    def undo(self) -> None:
        self._step(self.past, self.undone)

    def redo(self) -> None:
        self._step(self.undone, self.past)

    def _step(self, source: list[_Step], target: list[_Step]) -> None:
        if source:
            step, left = source.pop(), self.settings
            self.settings = step.settings
            target.append(_Step(left, step.revert() if step.revert else None))
            if step.revert:
                self.begin_entry()
            self.changed.emit()
            self.edited.emit()
