"""Refusing work that cannot fit, before it starts."""

from densiscope.api.errors import InputError

_ALWAYS_FITS = 200e6


def require_memory(size: float, work: str) -> None:
    """Raise `InputError` unless `size` bytes are free. `work` begins the message."""
    if size < _ALWAYS_FITS:
        return
    import psutil

    free = psutil.virtual_memory().available
    if size > free:
        raise InputError(
            f"{work} needs about {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free."
        )
