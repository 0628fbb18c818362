"""Fast bounds on a general Lp norm, from a polynomial that approximates the power.

With each gap taken as a share of the radius, a pair is within the radius if the shares to the power
p add up to at most 1. A quartic follows x**q closely for q from 2 to 4, and squaring the shares
first brings any higher p into that range. Below 2 the quartic is coarser, so a second one, fitted
to the square roots of the shares, decides what the first leaves in doubt.

Each function that takes `fits` does nothing for None, so L2's kernels compile none of this.
"""

from math import ceil, log2
from typing import Any

import numpy as np

from densiscope.api import Array, Floats
from densiscope.index.tree.separation_axes import box_gap
from densiscope.index.tree.simd import (
    Lanes32,
    Mask,
    inline,
    keep_rolled,
    kernel,
    load_like,
    negative,
    spread32,
    square_root,
)

_SQUARINGS, _ABOVE, _BELOW = 4, 5, 6  # The columns of a fit, after its four coefficients.
_WIDEST = 1.125  # A share is cut off here, which alone puts its pair out of reach.
_ROUNDING = 1e-5  # More than float32 adds to the error of a term.
_STEPS = (1 - np.cos(np.linspace(0, np.pi, 513))) * _WIDEST / 2


def fit_powers(p: float) -> Array | None:
    """Fit the quartics for an Lp norm, the quickest first. Returns None for L2.

    Each row has four coefficients, the number of squarings (-1 for a square root), and the most by
    which the quartic lies above and below the true power.
    """
    if p == 2:
        return None
    q = p if p < np.inf else 1  # L1 and L∞ need no fit, but share the general kernels.
    terms, fits = _STEPS[:, None] ** np.arange(1, 5), []
    for squarings in (0, -1) if q < 2 else (max(ceil(log2(q / 4)), 0),):
        powers = _STEPS ** (q / 2.0**squarings)
        coefficients = np.linalg.lstsq(terms, powers)[0].astype(np.float32)
        errors = 1.01 * (terms @ coefficients - powers)  # The peaks may lie between the steps.
        fits.append([*coefficients, squarings, errors.max() + _ROUNDING, _ROUNDING - errors.min()])
    return np.array(fits, np.float32)


@inline
def _quartic(x: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    return (((fourth * x + third) * x + second) * x + first) * x


@inline
def _gaps(
    positions: Lanes32, offsets: Array, axis: int, point: int, box: Any, origin: Any
) -> Lanes32:
    """Return the gaps along one axis from `positions` to `box`, or if that is None, to `point`."""
    if box is None:
        return positions - spread32(offsets[axis, np.uintp(point)])
    low, high = spread32(box[axis, 0] - origin[axis]), spread32(box[axis, 1] - origin[axis])
    return positions - min(max(positions, low), high)


@inline
def _sums(
    fit: Array, squarings: int, offsets: Array, start: int, outer: np.float32, target: Any
) -> Lanes32:
    """Return for each point of a leaf the approximate sum of its shares to the power p."""
    a, b, c, d = fit[0], fit[1], fit[2], fit[3]
    sums, scale = spread32(0.0), spread32(np.float32(1) / outer)
    for axis in range(len(offsets)):
        keep_rolled()
        gaps = _gaps(load_like(offsets, axis, start, sums), offsets, axis, *target)
        shares = abs(gaps * scale)
        if squarings < 0:
            shares = square_root(shares)
        for _ in range(squarings):
            keep_rolled()
            shares = shares * shares
        sums = sums + _quartic(
            min(shares, spread32(_WIDEST)), spread32(a), spread32(b), spread32(c), spread32(d)
        )
    return sums


@kernel
def _classify(
    fits: Array,
    offsets: Array,
    start: Any,
    among: Mask,
    sure: float,
    outer: np.float32,
    target: Any,
) -> tuple[Mask, Mask]:
    """Return two masks out of `among`: the points surely within the radius, and those in doubt.

    A point is surely within it if its sum of powers is below `sure`.
    """
    within = np.uint64(0)
    for level in range(len(fits)):
        fit = fits[level]
        if fit[_SQUARINGS]:
            sums = _sums(fit, int(fit[_SQUARINGS]), offsets, start, outer, target)
        else:  # A constant 0 removes the branch from the loop, so it stays in registers.
            sums = _sums(fit, 0, offsets, start, outer, target)
        among &= negative(sums - spread32(1 + len(offsets) * fit[_ABOVE]))
        if among:
            within |= among & negative(sums - spread32(sure - len(offsets) * fit[_BELOW]))
            among &= ~within
        if not among:
            break
    return within, among


@inline
def classify_neighbours(
    fits: Array | None, p: float, offsets: Array, test: Any, point: int, among: Mask
) -> tuple[Mask, Mask]:
    """Return two masks out of `among`: the sure neighbours of `point`, and those in doubt."""
    if fits is None:
        return np.uint64(0), among
    sure = 1 - p * (1 - np.float64(test.inner) / test.outer)  # At most (inner / outer) ** p.
    target = np.intp(point), None, None
    return _classify(fits, offsets, np.intp(test.start), among, sure, test.outer, target)


@inline
def may_reach_box(
    fits: Array | None, offsets: Array, origin: Floats, test: Any, box: Floats
) -> Mask:
    """Return the points of the tested leaf that may be within the radius of a box."""
    everyone = ~np.uint64(0)
    if fits is None:
        return everyone
    start, target = np.intp(test.start), (np.intp(0), box, origin)
    return _classify(fits[:1], offsets, start, everyone, -np.inf, test.outer, target)[1]


@inline
def least_box_norm(
    fits: Array | None, p: float, box: Floats, other: Floats, widest: float
) -> float:
    """A close lower bound on the distance between two boxes, given their widest gap."""
    if fits is None:
        return widest
    fit, total, scale = fits[0], 0.0, min(1 / widest, 1e300)
    for axis in range(len(box)):
        keep_rolled()
        share = box_gap(box, other, axis, False) * scale
        for _ in range(int(fit[_SQUARINGS])):
            keep_rolled()
            share *= share
        total += max(_quartic(share, fit[0], fit[1], fit[2], fit[3]) - fit[_ABOVE], 0.0)
    if total <= 1:
        return widest
    # The root is exp(log(total) / p). Both series underestimate, so the result stays a bound.
    ratio = (total - 1) / (total + 1)
    exponent = ratio * (2 + ratio * ratio * (0.666 + 0.4 * ratio * ratio)) / p
    return widest * (1 + exponent * (1 + exponent * (0.5 + exponent * 0.166)))
