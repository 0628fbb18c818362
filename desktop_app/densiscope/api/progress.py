"""Progress and cancelling, for whichever job runs on the current thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

from densiscope.compile.kernels import is_compiling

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
        self._began = monotonic()

    def describe(self) -> str:
        """The stage, with the time that it has left once that can be judged."""
        if is_compiling():
            return f"{self.stage} (slower the first time)"
        elapsed = monotonic() - self._began
        if not self.fraction or elapsed < _SECONDS_BEFORE_ESTIMATE:
            return self.stage
        left = elapsed * (1 - self.fraction) / self.fraction
        amount = f"{left / 60:.0f} min" if left > 90 else f"{max(left, 1):.0f} s"
        return f"{self.stage}, about {amount} left"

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
            monitor.fraction = fraction
