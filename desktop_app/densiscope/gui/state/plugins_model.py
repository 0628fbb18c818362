"""The registry that the window uses, reloading it, and installing plugins from wheels."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from densiscope.api import Algorithm
from densiscope.engine.checking import missing_plugins
from densiscope.engine.settings import Settings
from densiscope.gui.jobs import WRITING, Jobs
from densiscope.host.registry import Registry


class Plugins(QObject):
    reloaded = Signal()

    def __init__(self, registry: Registry, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.registry, self._jobs = registry, jobs

    def reload(self) -> None:
        third_party = self.registry.third_party
        self._jobs.start("plugins", lambda: Registry(third_party=third_party), self._take)

    def install(
        self, wheels: list[Path], done: Callable[[str], object], failed: Callable[[str], object]
    ) -> None:
        """Install a plugin and reload. Then call `done` with the name of its package."""
        from densiscope.host.wheels import install_wheel

        self._change(lambda: install_wheel(wheels), done, failed)

    def remove(
        self, package: str, done: Callable[[str], object], failed: Callable[[str], object]
    ) -> None:
        from densiscope.host.wheels import remove_wheel

        self._change(lambda: remove_wheel(package), done, failed)

    def _change(
        self,
        change: Callable[[], str],
        done: Callable[[str], object],
        failed: Callable[[str], object],
    ) -> None:
        third_party = self.registry.third_party

        def finish(outcome: tuple[str, Registry]) -> None:
            package, registry = outcome
            self._take(registry)
            done(package)

        self._jobs.start(
            f"{WRITING}plugins",
            lambda: (change(), Registry(third_party=third_party)),
            finish,
            failed=failed,
            patient=True,
        )

    def algorithm_for(self, settings: Settings) -> Algorithm | None:
        """Return the settings' algorithm, or None if any plugin that they need is missing."""
        if missing_plugins(settings, self.registry):
            return None
        return self.registry.algorithms[settings.algorithm]

    def _take(self, registry: Registry) -> None:
        self.registry = registry
        self.reloaded.emit()
