import threading

import pytest

from densiscope.api import in_parallel, threads


@pytest.mark.skipif(threads.THREADS == 1, reason="There is no second thread to share with.")
def test_work_is_shared_though_its_first_chunk_is_trivial():
    workers, both_work = set(), threading.Event()

    def work(start, stop):
        if start:
            workers.add(threading.get_ident())
            if len(workers) > 1:
                both_work.set()
            both_work.wait(0.05)

    in_parallel(work, 100, grain=2)
    assert len(workers) > 1
