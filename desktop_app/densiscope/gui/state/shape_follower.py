"""Keeping the document's table in the shape that the settings ask for."""

from densiscope.api import InputError
from densiscope.engine.shape_changes import for_other_key
from densiscope.gui.state.model import Model, Shared
from densiscope.gui.state.table_versions import Versions


class ShapeFollower(Model):
    """Switches the document to another shape of its table as soon as the settings change.

    Make it before any other listener to `history.changed`, so that none sees settings that name
    columns which the table lacks. Set `versions` once they exist.
    """

    versions: Versions

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._history.changed.connect(self._follow)

    def _follow(self) -> None:
        history, pipeline = self._history, self._document.pipeline
        if not pipeline:
            return
        try:
            shaped = pipeline.shaped(history.settings)
        except InputError as error:  # Such as a filter that leaves no key. The table stays.
            kept = history.settings.changed(pipeline.shaping.shape._asdict())
            history.settings = for_other_key(kept)
            self._notices.report_sticky(str(error))
            return
        if shaped is not pipeline:
            self.versions.reshape(shaped)
