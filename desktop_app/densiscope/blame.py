"""Turning a plugin's failure into a message that names it."""

from collections.abc import Iterator
from contextlib import contextmanager

from densiscope.api import InputError, PluginError


def describe(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Run a plugin's code. `culprit` begins the message, as in "The metric 'gower'"."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{culprit} failed. {describe(error)}") from error
