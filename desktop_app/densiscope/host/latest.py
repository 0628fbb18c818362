"""A cache of one entry, for results that are large and slow to compute."""

import operator
from collections.abc import Callable
from threading import Lock
from typing import Any, Generic, TypeVar

from densiscope.api import checkpoint

Answer = TypeVar("Answer")


class Latest(Generic[Answer]):
    """Caches the answer to the most recent question. `same` tests two questions for equality.

    While one thread computes an answer, other threads wait for it, and can be cancelled.
    """

    def __init__(self, same: Callable[[Any, Any], bool] = operator.eq) -> None:
        self._same, self._working = same, Lock()
        self._kept: tuple[object, Answer] | None = None

    def get(self, question: object, work: Callable[[], Answer]) -> Answer:
        while not self._working.acquire(timeout=0.03):
            checkpoint()
        try:
            if not (self._kept and self._same(self._kept[0], question)):
                self._kept = None  # Frees the old answer before the new one is built.
                self._kept = question, work()
            return self._kept[1]
        finally:
            self._working.release()
