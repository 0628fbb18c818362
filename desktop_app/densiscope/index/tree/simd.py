"""The names that kernels are written with: SIMD types, and the functions of `simd_instructions`.

Those functions need numba, so each is imported from here as a placeholder, and is looked up only
when a kernel is compiled.
"""

from pathlib import Path
from typing import Any

from densiscope.compile.fingerprints import file_digest
from densiscope.compile.kernels import inline as inline
from densiscope.compile.kernels import kernel as kernel
from densiscope.index.tree.simd_types import LANES as LANES
from densiscope.index.tree.simd_types import STRIP as STRIP
from densiscope.index.tree.simd_types import Lanes as Lanes
from densiscope.index.tree.simd_types import Lanes32 as Lanes32
from densiscope.index.tree.simd_types import Mask as Mask
from densiscope.index.tree.simd_types import Strip as Strip

_SOURCES = [
    file_digest(Path(__file__).with_stem(f"simd_{end}")) for end in ("instructions", "types")
]


class _Instruction:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        """This goes into the fingerprint of each kernel that uses the instruction."""
        return f"{self._name} of {_SOURCES}"

    @property
    def _numba_type_(self) -> Any:
        from densiscope.compile.object_code import type_of_global
        from densiscope.index.tree import simd_instructions

        return type_of_global(getattr(simd_instructions, self._name))


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return _Instruction(name)
