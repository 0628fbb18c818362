"""Offering the last settings to a file that has the same columns."""

from functools import partial
from hashlib import sha256
from typing import TypeVar

import msgspec
from PySide6.QtCore import QObject, QSettings

from densiscope.api import InputError, Table
from densiscope.columns.column_choice import own_columns
from densiscope.describe.run_descriptions import describe_settings
from densiscope.engine.setting_changes import without_branches
from densiscope.engine.settings import Settings
from densiscope.gui.state.notices import Notice, Offer
from densiscope.gui.state.session import Session
from densiscope.host.phrases import listed
from densiscope.predict.carried_settings import portable

_KEY = "last_settings"
_LEFT_OUT_KEY = "last_settings_left_out"
_MOST_KEPT = 30
_LEFT_OUT = {
    "edits": "edits by hand",
    "rows": "filter's lists of rows",
    "branches": "branches kept by hand",
}

Stored = TypeVar("Stored")


class LastSettings(QObject):
    """Keeps in the preferences the last settings that the user chose for each set of columns."""

    def __init__(self, session: Session, preferences: QSettings) -> None:
        super().__init__(session)
        self._session, self._preferences = session, preferences
        self._is_chosen = False  # A first suggestion must not replace what the user had set.
        session.document.opened.connect(self._offer)
        session.history.edited.connect(self._note_edit)
        session.runs.shown_changed.connect(self._remember)

    def _note_edit(self) -> None:
        self._is_chosen = True

    def _remember(self) -> None:
        pipeline, shown = self._session.document.pipeline, self._session.runs.shown
        if not (self._is_chosen and pipeline and shown) or self._session.sketch.is_on:
            return
        try:
            settings = portable(pipeline, shown.run.settings)
        except InputError:  # A project's filter that cannot be read.
            return
        key, stored = _key_of(pipeline.shaping.source), self._stored(_KEY, dict[str, Settings])
        others = [each for each in stored.items() if each[0] != key]
        kept = dict([(key, settings), *others][:_MOST_KEPT])
        self._preferences.setValue(_KEY, msgspec.json.encode(kept).decode())
        own = shown.run.settings
        had = {
            "edits": bool(own.edits),
            "rows": own.where != settings.where,
            "branches": own != without_branches(own, pipeline.registry),
        }
        left_out = self._stored(_LEFT_OUT_KEY, dict[str, list[str]])
        left_out[key] = [code for code in _LEFT_OUT if had[code]]
        left_out = {each: codes for each, codes in left_out.items() if codes and each in kept}
        self._preferences.setValue(_LEFT_OUT_KEY, msgspec.json.encode(left_out).decode())

    def _offer(self) -> None:
        session, pipeline = self._session, self._session.document.pipeline
        assert pipeline
        session.offers.show(None)
        self._is_chosen = bool(session.runs.records)
        origin = session.document.origin
        if self._is_chosen or not (origin.path or origin.is_only_copy):
            return
        self._preferences.sync()  # Another window may have stored some.
        key = _key_of(pipeline.shaping.source)
        if not (saved := self._stored(_KEY, dict[str, Settings]).get(key)):
            return
        try:
            settings = pipeline.settle(saved)
        except InputError:  # They need a plugin that is gone, or do not suit this file.
            return
        described = describe_settings(
            settings, pipeline.registry, pipeline.units(settings), in_full=True
        )
        text = (
            f"The last file with these columns was clustered on {listed(settings.columns, 6)} "
            f"with {described}."
        )
        codes = self._stored(_LEFT_OUT_KEY, dict[str, list[str]]).get(key, [])
        if parts := [words for code, words in _LEFT_OUT.items() if code in codes]:
            text += f" Its {' and '.join(parts)} apply only to that file, and are left out."
        accept = partial(session.history.change, settings)
        session.offers.show(Notice(text, offer=Offer("Use those settings", accept)))

    def _stored(self, name: str, form: type[dict[str, Stored]]) -> dict[str, Stored]:
        text = str(self._preferences.value(name, "{}"))
        try:
            return msgspec.json.decode(text, type=form)
        except msgspec.DecodeError:
            return {}


def _key_of(table: Table) -> str:
    """Return a hash of the table's column names that does not depend on their order."""
    return sha256(msgspec.json.encode(sorted(own_columns(table)))).hexdigest()[:16]
