"""Refusing work in a forked process that could only hang."""

import os
import sys

from densiscope.api import InputError

_forked_after_polars = False


def _note_fork() -> None:
    global _forked_after_polars
    _forked_after_polars = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def require_usable_polars() -> None:
    """Raise `InputError` in a forked child, which lacks the threads that polars waits for."""
    if _forked_after_polars:
        raise InputError(
            "This process was forked after polars had been loaded, and tables would hang in it. "
            'Start the workers afresh, as with multiprocessing.get_context("spawn").Pool().'
        )
