"""The widths of the SIMD vectors that kernels use, and their names in annotations."""

from typing import Any

LANES = 64
"""The points in a leaf, the floats in a `Lanes` value, and the bits in a mask."""

STRIP = 16
"""The floats in a `Strip`: a part of the lanes that is short enough to stay in registers."""

Lanes = Any
Lanes32 = Any  # Lanes of float32, which take half the registers and half the work.
Strip = Any
Mask = Any
