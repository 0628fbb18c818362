"""The registry that the window uses, and reloading it."""

from PySide6.QtCore import QObject, Signal

from densiscope.api import Algorithm
from densiscope.engine.checking import missing_plugins
from densiscope.engine.settings import Settings
from densiscope.gui.jobs import Jobs
from densiscope.host.registry import Registry


class Plugins(QObject):
    reloaded = Signal()

    def __init__(self, registry: Registry, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.registry, self._jobs = registry, jobs

    def reload(self) -> None:
        third_party = self.registry.third_party
        self._jobs.start("plugins", lambda: Registry(third_party=third_party), self._take)

    def algorithm_for(self, settings: Settings) -> Algorithm | None:
        """Return the settings' algorithm, or None if any plugin that they need is missing."""
        if missing_plugins(settings, self.registry):
            return None
        return self.registry.algorithms[settings.algorithm]

    def _take(self, registry: Registry) -> None:
        self.registry = registry
        self.reloaded.emit()
