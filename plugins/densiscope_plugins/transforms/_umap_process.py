"""Running umap-learn in a second process, which is kept for the next layout.

Its first import compiles for a minute with the GIL held, it cannot be interrupted, and it uses
numba's parallel mode, which can abort a process that has other threads.
"""

import atexit
import gc
import os
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import Future, wait
from threading import Lock, Thread
from typing import Any

import numpy as np

from densiscope.api import Array, Cancelled, Floats, checkpoint, stage, start_python

_MANY = 20_000  # Fewer points gain nothing from threads, and are done before a new process is up.


class _Process:
    """The child process that runs UMAP. Requests and answers are pickled through its pipes."""

    def __init__(self) -> None:
        self.child = start_python(
            "-m",
            __name__,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Its idle threads spin.
        )
        self.parent_id, self.has_answered, self._turn = os.getpid(), False, Lock()
        atexit.register(self.end)

    @property
    def is_usable(self) -> bool:
        return self.parent_id == os.getpid() and self.child.poll() is None

    def end(self) -> None:
        if self.is_usable:
            self.child.kill()
            self.child.wait()

    def ask(self, question: object, answer: Future[Any]) -> None:
        assert self.child.stdin and self.child.stdout
        with self._turn:
            if not answer.set_running_or_notify_cancel():
                return
            try:
                pickle.dump(question, self.child.stdin)
                self.child.stdin.flush()
                answer.set_result(pickle.load(self.child.stdout))
                self.has_answered = True
            except (OSError, EOFError, pickle.UnpicklingError):
                self.child.kill()
                answer.set_result(f"Its process ended with the status {self.child.wait()}.")


_process: _Process | None = None


def lay_out(neighbours: Array, distances: Array, min_dist: float) -> Floats:
    """The UMAP layout for lists of nearest neighbours, each of which begins with its own point."""
    global _process
    if not (_process and _process.is_usable):
        _process = _Process()
    process, answer = _process, Future[Any]()
    stage("Laying out with UMAP" if process.has_answered else "Starting UMAP (slow on first use)")
    Thread(
        target=process.ask, args=[(neighbours, distances, min_dist), answer], daemon=True
    ).start()
    try:
        while not wait([answer], timeout=0.03).done:
            checkpoint()
    except (Cancelled, KeyboardInterrupt):
        if not answer.cancel() and len(neighbours) > _MANY:
            process.end()
        raise
    if isinstance(layout := answer.result(), str):
        raise RuntimeError(layout)
    return np.asarray(layout, np.float64)


def _layout(neighbours: Array, distances: Array, min_dist: float) -> Any:
    # scikit-learn would import pandas just because it is installed, which slows the start.
    sys.modules["pandas"] = None  # type: ignore[assignment]
    try:
        from umap import UMAP
    finally:
        del sys.modules["pandas"]

    model = UMAP(
        neighbours.shape[1],
        min_dist=min_dist,
        init="spectral",
        random_state=0,
        precomputed_knn=(neighbours, distances),
        compatibility_layout=False,
        n_jobs=-1 if len(neighbours) > _MANY else 1,
    )
    # Given neighbour lists, UMAP uses the points only to arrange disconnected components.
    stand_ins = np.random.default_rng(0).random((len(neighbours), 2), np.float32)
    return model.fit_transform(stand_ins)


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints, even from C, must not end up among the answers.
    warnings.simplefilter("ignore")
    gc.set_threshold(200_000)  # Looking for garbage among the modules slows the start.
    while True:  # Until its input ends, with the first process.
        question = pickle.load(sys.stdin.buffer)
        try:
            answer = _layout(*question)
        except Exception as error:
            answer = f"{type(error).__name__}: {error}"
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
