"""Renaming clusters, with Undo and Redo that are interleaved with those of the settings."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from densiscope.describe.cluster_names import Naming, checked_name, names_for, renamed
from densiscope.describe.run_record import RunRecord
from densiscope.gui.state.model import Model, Shared


class _State(NamedTuple):
    """A snapshot of all names, with the lengths of the settings' Undo and Redo stacks."""

    namings: tuple[Naming, ...]
    names: WeakKeyDictionary[RunRecord, dict[int, str]]
    past: int
    undone: int


class Names(Model):
    """Renames clusters, and decides whether Undo and Redo apply to a name or to the settings."""

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._past: list[_State] = []
        self._undone: list[_State] = []
        self._document.opened.connect(self._forget_steps)

    def rename(self, record: RunRecord, cluster: int, text: str) -> None:
        """Name a cluster of one run, and the matching cluster of other runs. "" clears the name."""
        if (name := checked_name(text)) == record.names.get(cluster, ""):
            return
        self._past.append(self._state())
        self._undone.clear()
        naming = Naming(record, cluster, name)
        self._runs.namings += (naming,)
        for each in self._runs.records:
            each.names = renamed(each, naming)
        self._announce()

    def can_undo(self) -> bool:
        return bool(self._past or self._history.past)

    def can_redo(self) -> bool:
        return self._is_next_to_redo() or bool(self._history.undone)

    def undo(self) -> None:
        """Undo the last renaming or change of settings, whichever came later."""
        if self._past and self._past[-1].past >= len(self._history.past):
            self._step(self._past, self._undone)
        else:
            self._history.undo()

    def redo(self) -> None:
        if self._is_next_to_redo():
            self._step(self._undone, self._past)
        else:
            self._history.redo()

    def _is_next_to_redo(self) -> bool:
        depths = len(self._history.past), len(self._history.undone)
        return bool(self._undone) and (self._undone[-1].past, self._undone[-1].undone) == depths

    def _state(self) -> _State:
        names = WeakKeyDictionary({each: each.names for each in self._runs.records})
        return _State(self._runs.namings, names, len(self._history.past), len(self._history.undone))

    def _step(self, source: list[_State], target: list[_State]) -> None:
        target.append(self._state())
        state = source.pop()
        self._runs.namings = state.namings
        for each in self._runs.records:
            each.names = (
                state.names[each] if each in state.names else names_for(each, state.namings)
            )
        self._announce()

    def _announce(self) -> None:
        self._document.set_modified(True)
        self._runs.names_changed.emit()

    def _forget_steps(self) -> None:
        self._past.clear()
        self._undone.clear()
