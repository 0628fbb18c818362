"""What kernels are written with: lanes, masks, and each function of `instructions.py` by name.

Those need numba, so they are looked up only when a kernel is compiled.
"""

from typing import Any

from densiscope.api.kernels import inline as inline
from densiscope.api.kernels import kernel as kernel
from densiscope.index.tree.lanes import LANES as LANES
from densiscope.index.tree.lanes import STRIP as STRIP
from densiscope.index.tree.lanes import Lanes as Lanes
from densiscope.index.tree.lanes import Mask as Mask
from densiscope.index.tree.lanes import Rough as Rough
from densiscope.index.tree.lanes import Strip as Strip


class _Instruction:
    def __init__(self, name: str) -> None:
        self._name = name

    @property
    def _numba_type_(self) -> Any:
        from densiscope.api.emitting import type_of_global
        from densiscope.index.tree import instructions

        return type_of_global(getattr(instructions, self._name))


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return _Instruction(name)
