"""Refusing work that cannot fit, before it starts."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from densiscope.api.errors import InputError

_ALWAYS_FITS = 20e6
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")
# File and field names in each version of cgroups: the limit, the usage and reclaimable cache.
_VERSION_2 = "memory.max", "memory.current", "inactive_file"
_VERSION_1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"


def require_memory(size: float, work: str) -> None:
    """Raise `InputError` unless `size` bytes are free. `work` begins the message.

    What is free is the least that the machine, the process's limits and its container allow.
    """
    if size < _ALWAYS_FITS:
        return
    import psutil

    free = max(0, min([psutil.virtual_memory().available, *_under_limits(), *_in_container()]))
    if size > free:
        raise InputError(
            f"{work} needs about {_written(size)} of memory, and {_written(free)} is free."
        )


def _written(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _under_limits() -> Iterator[int]:
    """Yield the bytes left under each memory limit that `ulimit` has set."""
    if sys.platform == "linux":
        import resource

        import psutil

        for kind, counted in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - getattr(psutil.Process().memory_info(), counted)


def _in_container() -> Iterator[int]:
    """Yield the bytes left in the process's cgroup, and in each cgroup above it."""
    lines = _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.is_file() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and "memory" not in controllers.split(","):
            continue
        limit, used, spare = _VERSION_1 if controllers else _VERSION_2
        for level in (own := Path(group.lstrip("/")), *own.parents):
            folder = _CONTROL_GROUPS / controllers / level
            with suppress(OSError, ValueError):  # No limit is "max", a huge number or no file.
                if (most := int((folder / limit).read_text())) > 2**60:
                    continue
                left = most - int((folder / used).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield left + int(counts.get(spare, 0))
