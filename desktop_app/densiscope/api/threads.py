"""Sharing work among the cores.

numba's own parallel mode can abort the process when two threads use it at once, so kernels
release the GIL and run here in chunks. Between chunks is also where a job notices Cancel.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cached_property
from threading import Lock
from time import perf_counter

from threadpoolctl import ThreadpoolController

from densiscope.api.progress import checkpoint
from densiscope.compile.kernels import Kernel

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_CHUNK_SECONDS = 0.01
_WORTH_SHARING_SECONDS = 0.0004
_pool = ThreadPoolExecutor(THREADS, thread_name_prefix="densiscope-kernel")


class _SerialBlas:
    """While entered, each matrix product keeps to one thread.

    BLAS's own threads spin while they wait, and crawl when they have to share the cores.
    """

    def __init__(self) -> None:
        self._lock, self._users = Lock(), 0

    @cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._limit = self._libraries.limit(limits=1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()


class _Chunks:
    """Splits `range(total)` into chunks for threads, sizing each by the last one's run time."""

    def __init__(self, work: Callable[[int, int], object], total: int, grain: int, report: bool):
        self.work, self.total, self.report = work, total, report
        self.size, self.most = grain, 256 * grain
        self.next = 0
        self._lock = Lock()

    def run_one(self) -> float:
        """Run the next chunk, and return an estimate of the seconds that the rest will take."""
        with self._lock:
            start = self.next
            stop = self.next = min(start + self.size, self.total)
        if start == stop:
            return 0.0
        checkpoint(start / self.total if self.report else None)
        began = perf_counter()
        self.work(start, stop)
        pace = (perf_counter() - began + 1e-7) / (stop - start)
        # Chunks shrink toward the end, so that the threads finish together.
        fair_share = max((self.total - self.next) / (2 * THREADS), _WORTH_SHARING_SECONDS / pace)
        self.size = max(1, int(min(_CHUNK_SECONDS / pace, fair_share, 8 * self.size, self.most)))
        return pace * (self.total - stop)

    def run_all(self) -> None:
        try:
            while self.next < self.total:
                self.run_one()
        finally:
            with self._lock:
                self.next = self.total  # After a failure, this stops the other threads.


def in_parallel(
    work: Callable[..., object],
    total: int,
    *arguments: object,
    grain: int = 1024,
    report: bool = True,
) -> None:
    """Call `work(start, stop, *arguments)` on all cores, for ranges that cover `range(total)`.

    The first range has `grain` items and none has over 256 times as many. It can be cancelled,
    and with `report` it shows progress. `work` must release the GIL to gain from the threads.
    """
    if isinstance(work, Kernel):
        chunks = _Chunks(work.for_ranges(arguments), total, grain, report)
    else:
        chunks = _Chunks(lambda start, stop: work(start, stop, *arguments), total, grain, report)
    helpers: list[Future[None]] = []
    is_worth_sharing = grain == 1 and 1 < total <= THREADS
    while not is_worth_sharing and chunks.next < total:
        is_worth_sharing = chunks.run_one() > _WORTH_SHARING_SECONDS
    if is_worth_sharing:
        helpers = [_pool.submit(copy_context().run, chunks.run_all) for _ in range(THREADS - 1)]
    try:
        chunks.run_all()
    finally:
        # A helper that has not started is not waited for, so nested calls cannot deadlock.
        for helper in helpers:
            if not helper.cancel():
                helper.result()
