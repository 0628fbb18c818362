"""Keeping Python's garbage collector out of the way of imports."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collecting() -> Iterator[None]:
    """Pause the collector, which would take a tenth of the time of imports and find little."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # What a caller has frozen must stay so.
            gc.freeze()
            gc.unfreeze()  # The new objects are now in the oldest generation, without a search.
        if was_collecting:
            gc.enable()
