"""What kernels are written with: lanes, masks, and each function of `instructions.py` by name.

Those need numba, so they are looked up only when a kernel is compiled.
"""

from typing import Any

from densiscope.api.kernels import inline as inline
from densiscope.api.kernels import kernel as kernel

LANES = 64
"""The points in a leaf, the floats in a `Lanes` value, and the bits in a mask."""

STRIP = 16
"""The floats in a `Strip`: a part of the lanes that is short enough to stay in registers."""

Lanes = Any
Rough = Any  # As many lanes of float32, which take half the registers and half the work.
Strip = Any
Mask = Any


class _Instruction:
    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def _numba_type_(self) -> Any:
        from densiscope.api.emitting import type_of_global
        from densiscope.index.tree import simd_instructions

        return type_of_global(getattr(simd_instructions, self._name))


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return _Instruction(name)
