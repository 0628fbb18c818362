"""The systems and processor levels that kernels are compiled for."""

import os
import platform
import sys
from functools import cache
from typing import NamedTuple


class Target(NamedTuple):
    """What object code is made for, in LLVM's terms."""

    system: str
    triple: str
    processor: str
    features: str = ""


_X86_LEVELS = "x86-64-v4", "x86-64-v3"
_SYSTEMS = {
    "linux-x86_64": ("x86_64-unknown-linux-gnu", _X86_LEVELS),
    "linux-aarch64": ("aarch64-unknown-linux-gnu", ("generic",)),
    # llvmlite loads ELF objects on Windows too.
    "windows-x86_64": ("x86_64-pc-windows-msvc-elf", _X86_LEVELS),
    "macos-arm64": ("arm64-apple-darwin23", ("apple-m1",)),
}
TARGETS = {
    system: [Target(system, triple, level) for level in levels]
    for system, (triple, levels) in _SYSTEMS.items()
}
"""The targets that kernels are built ahead for on each system, the fastest first."""

_V3_FEATURES = {"cx16", "popcnt", "sahf", "sse4.2", "ssse3"}
_V3_FEATURES |= {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_FEATURES_NEEDED = {
    "x86-64-v3": _V3_FEATURES,
    "x86-64-v4": _V3_FEATURES | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def host_system() -> str:
    """This computer's system, as `TARGETS` would name it."""
    name = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    return f"{name}-{platform.machine().lower().replace('amd64', 'x86_64')}"


@cache
def host_target() -> Target:
    """The best level that this processor reaches, or the processor itself if it reaches none.

    `NUMBA_CPU_NAME` and `NUMBA_CPU_FEATURES` overrule that.
    """
    from llvmlite import binding

    system = host_system()
    levels = TARGETS.get(system, [])
    triple = levels[0].triple if levels else binding.get_process_triple()
    if processor := os.environ.get("NUMBA_CPU_NAME"):
        return Target(system, triple, processor, os.environ.get("NUMBA_CPU_FEATURES", ""))
    try:
        features = binding.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot list them on every system.
        features = binding.FeatureMap()
    for level in levels:
        if all(map(features.get, _FEATURES_NEEDED.get(level.processor, ()))):
            return level
    return Target(system, triple, binding.get_host_cpu_name(), features.flatten())
