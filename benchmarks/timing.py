"""What the benchmarks share: timing turn about with a peer, memory, and a table."""

import threading
import time
from collections.abc import Callable, Iterable

import psutil


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def race(*contenders: Callable[[], object], rounds: int = 5, budget: float = 8) -> list[float]:
    """The best time of each. They take turns, so that noise falls on all alike.

    One that has used up `budget` seconds is not run again.
    """
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds):
        for work, own in zip(contenders, times, strict=True):
            if sum(own) < budget:
                own.append(seconds(work))
    return [min(own) for own in times]


def peak_memory(work: Callable[[], object]) -> int:
    """The most bytes by which the process grew. Use a fresh process, or freed memory hides it."""
    process, done = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.0005):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return peak - before


def print_row(*cells: object) -> None:
    shown = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def print_header(titles: Iterable[str]) -> None:
    titles = list(titles)
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
