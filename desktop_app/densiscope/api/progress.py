"""Progress and cancelling, for whichever job runs on the current thread."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

from densiscope.compile.kernels import is_compiling

Item = TypeVar("Item")

_SECONDS_BEFORE_ESTIMATE = 2.0


class Cancelled(BaseException):
    """The user cancelled. Not an `Exception`, so that a broad handler cannot swallow it."""


class Monitor:
    """What a job is doing. The job writes to it, and any other thread may read or cancel."""

    def __init__(self) -> None:
        self.cancelled = False
        self.part = ""  # The current task of several, such as "File 3 of 20".
        self.begin("")

    def begin(self, stage: str) -> None:
        self.stage = f"{self.part}: {stage}" if self.part else stage
        self.fraction: float | None = None
        self.share = 0.0, 1.0  # The start and size of the share of the stage that is under way.
        self._began, self._long_passes = monotonic(), 0

    def advance(self, fraction: float) -> None:
        """Note how much of the current share is done.

        A stage that falls back to 0 begins another *pass* over the data, which is timed by itself.
        """
        start, size = self.share
        fraction = start + size * fraction
        if fraction == 0 != self.fraction:
            if self.fraction and monotonic() - self._began >= _SECONDS_BEFORE_ESTIMATE:
                self._long_passes += 1
            self._began = monotonic()
        self.fraction = fraction

    def describe(self) -> str:
        """The stage, with the time that it has left once that can be judged."""
        if is_compiling():
            return f"{self.stage} (slower the first time)"
        work = f"{self.stage}, pass {self._long_passes + 1}" if self._long_passes else self.stage
        fraction, elapsed = self.fraction, monotonic() - self._began
        if not fraction or elapsed < _SECONDS_BEFORE_ESTIMATE:
            return work
        left = elapsed * (1 - fraction) / fraction
        amount = f"{left / 60:.0f} min" if left > 90 else f"{max(left, 1):.0f} s"
        return f"{work}, about {amount} left"

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Send the stages and checkpoints inside the block to this monitor."""
        token = _monitor.set(self)
        try:
            yield
        finally:
            _monitor.reset(token)


_monitor: ContextVar[Monitor | None] = ContextVar("monitor", default=None)


def stage(name: str) -> None:
    """Name the work that starts now, such as "Counting neighbours"."""
    checkpoint()
    if monitor := _monitor.get():
        monitor.begin(name)


@contextmanager
def part(name: str) -> Iterator[None]:
    """Put a name, such as "File 3 of 20", before each stage inside."""
    monitor = _monitor.get() or Monitor()
    monitor.part = name
    try:
        yield
    finally:
        monitor.part = ""


def checkpoint(fraction: float | None = None) -> None:
    """Report how much of the stage is done, and raise `Cancelled` if the user has cancelled.

    Call it at least every 50 ms of work.
    """
    if monitor := _monitor.get():
        if monitor.cancelled:
            raise Cancelled
        if fraction is not None:
            monitor.advance(fraction)


def with_progress(items: Sequence[Item]) -> Iterator[Item]:
    """Yield the items. The progress reported for each counts as an equal share of the whole."""
    monitor = _monitor.get() or Monitor()
    start, size = monitor.share
    try:
        for done, item in enumerate(items):
            monitor.share = start + size * done / len(items), size / len(items)
            checkpoint(0)
            yield item
    finally:
        monitor.share = start, size
