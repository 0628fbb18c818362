"""Bounds on a general Lp norm, from a polynomial that stands in for the power.

With each gap as a share of the radius, a pair is within it if the powers add up to at most 1. A
quartic follows x**q closely for q from 2 to 4, and squaring the shares first brings any higher p
into that range. Below 2 it is coarser, so a second fit, on their square roots, follows it.

Each function that takes `fits` does nothing for None, so that L2's kernels compile none of this.
"""

from math import ceil, log2
from typing import Any

import numpy as np

from densiscope.api import Array, Floats
from densiscope.index.tree.separation_axes import box_gap
from densiscope.index.tree.simd import (
    Mask,
    Rough,
    inline,
    keep_rolled,
    kernel,
    load_like,
    negative,
    rough,
    square_root,
)

_SQUARINGS, _ABOVE, _BELOW = 4, 5, 6  # The columns of a fit, after its four coefficients.
_WIDEST = 1.125  # A share is cut off here, which alone puts its pair out of reach.
_ROUNDING = 1e-5  # More than float32 adds to the error of a term.
_STEPS = (1 - np.cos(np.linspace(0, np.pi, 513))) * _WIDEST / 2


def fit_powers(p: float) -> Array | None:
    """The fits for a norm, the quickest first, with the most that each is above and below."""
    if p == 2:
        return None
    q = p if p < np.inf else 1  # L1 and L∞ use none, but share their kernels with those that do.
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
def _gaps(positions: Rough, offsets: Array, axis: int, point: int, box: Any, origin: Any) -> Rough:
    if box is None:
        return positions - rough(offsets[axis, np.uintp(point)])
    low, high = rough(box[axis, 0] - origin[axis]), rough(box[axis, 1] - origin[axis])
    return positions - min(max(positions, low), high)


@inline
def _sums(
    fit: Array, squarings: int, offsets: Array, start: int, outer: np.float32, target: Any
) -> Rough:
    a, b, c, d = fit[0], fit[1], fit[2], fit[3]
    sums, scale = rough(0.0), rough(np.float32(1) / outer)
    for axis in range(len(offsets)):
        keep_rolled()
        gaps = _gaps(load_like(offsets, axis, start, sums), offsets, axis, *target)
        shares = abs(gaps * scale)
        if squarings < 0:
            shares = square_root(shares)
        for _ in range(squarings):
            keep_rolled()
            shares = shares * shares
        sums = sums + _quartic(min(shares, rough(_WIDEST)), rough(a), rough(b), rough(c), rough(d))
    return sums


@kernel
def _sort_out(
    fits: Array,
    offsets: Array,
    start: Any,
    among: Mask,
    sure: float,
    outer: np.float32,
    target: Any,
) -> tuple[Mask, Mask]:
    """Of the lanes `among`: those whose powers add up to less than `sure`, and those in doubt."""
    within = np.uint64(0)
    for level in range(len(fits)):
        fit = fits[level]
        if fit[_SQUARINGS]:
            sums = _sums(fit, int(fit[_SQUARINGS]), offsets, start, outer, target)
        else:  # With no branch in its loop, this keeps to the registers.
            sums = _sums(fit, 0, offsets, start, outer, target)
        among &= negative(sums - rough(1 + len(offsets) * fit[_ABOVE]))
        if among:
            within |= among & negative(sums - rough(sure - len(offsets) * fit[_BELOW]))
            among &= ~within
        if not among:
            break
    return within, among


@inline
def sort_out_point(
    fits: Array | None, p: float, offsets: Array, sieve: Any, point: int, among: Mask
) -> tuple[Mask, Mask]:
    """Of those `among` a sieve's leaf: the certain neighbours of `point`, and those in doubt."""
    if fits is None:
        return np.uint64(0), among
    sure = 1 - p * (1 - np.float64(sieve.inner) / sieve.outer)  # At most (inner / outer) ** p.
    target = np.intp(point), None, None
    return _sort_out(fits, offsets, np.intp(sieve.start), among, sure, sieve.outer, target)


@inline
def may_reach_box(
    fits: Array | None, offsets: Array, origin: Floats, sieve: Any, box: Floats
) -> Mask:
    """The points of a sieve's leaf that may be within its radius of a box."""
    everyone = ~np.uint64(0)
    if fits is None:
        return everyone
    start, target = np.intp(sieve.start), (np.intp(0), box, origin)
    return _sort_out(fits[:1], offsets, start, everyone, -np.inf, sieve.outer, target)[1]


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
    # The root is exp(log(total) / p), and both series fall short.
    ratio = (total - 1) / (total + 1)
    exponent = ratio * (2 + ratio * ratio * (0.666 + 0.4 * ratio * ratio)) / p
    return widest * (1 + exponent * (1 + exponent * (0.5 + exponent * 0.166)))
