"""The compiled loops of `large_product.py`. Importing this loads numba."""

from functools import partial

import numpy as np

from densiscope.api import Array, Floats, Ints
from densiscope.api.compiling import jit

_RUN = 64  # Most runs of this many products hold nothing of use, which SIMD shows quickly.


@partial(jit, fastmath={"reassoc", "contract"})
def paired_norms(points: Floats, sources: Ints, targets: Ints, norms: Floats) -> None:
    """Measure the Euclidean distance from each source to the target beside it."""
    for pair in range(len(sources)):
        ours, theirs, total = points[sources[pair]], points[targets[pair]], 0.0
        for axis in range(len(ours)):
            gap = ours[axis] - theirs[axis]
            total += gap * gap
        norms[pair] = np.sqrt(total)


@partial(jit, _nrt=False)
def _replace_lowest(heaps: Array, holders: Ints, heap: int, product: float, holder: int) -> None:
    place, size = 0, heaps.shape[1]
    while 2 * place + 1 < size:
        left, right = 2 * place + 1, min(2 * place + 2, size - 1)
        child = right if heaps[heap, right] < heaps[heap, left] else left
        if heaps[heap, child] >= product:
            break
        heaps[heap, place], holders[heap, place] = heaps[heap, child], holders[heap, child]
        place = child
    heaps[heap, place], holders[heap, place] = product, holder


@partial(jit, _nrt=False)
def keep_highest_of_lines(products: Array, first: int, heaps: Array, holders: Ints) -> None:
    """Offer each line's products to its heap. The columns are the points from `first` on."""
    for line in range(len(products)):
        for start in range(0, products.shape[1], _RUN):
            run, lowest, has_any = products[line][start : start + _RUN], heaps[line, 0], False
            for place in range(len(run)):
                has_any |= run[place] > lowest
            for place in range(len(run) if has_any else 0):
                if run[place] > heaps[line, 0]:
                    _replace_lowest(heaps, holders, line, run[place], first + start + place)


@partial(jit, _nrt=False)
def keep_highest_of_columns(
    products: Array, first: int, heaps: Array, holders: Ints, lowest: Array
) -> None:
    """The same by column. `lowest` is a copy of the first column of `heaps`."""
    for line in range(len(products)):
        for start in range(0, products.shape[1], _RUN):
            run, bars = products[line][start : start + _RUN], lowest[start : start + _RUN]
            has_any = False
            for place in range(len(run)):
                has_any |= run[place] > bars[place]
            for place in range(len(run) if has_any else 0):
                if run[place] > bars[place]:
                    _replace_lowest(heaps, holders, start + place, run[place], first + line)
                    bars[place] = heaps[start + place, 0]
