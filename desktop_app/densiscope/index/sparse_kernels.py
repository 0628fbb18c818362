"""The kernels of `sparse_index.py`."""

import numpy as np

from densiscope.api import Flags, Floats, Ints
from densiscope.compile.kernels import kernel

_RUN = 64  # Overlaps are screened in runs of this length, as SIMD rules most out at once.


@kernel
def add_products(
    sources: Ints,
    row_starts: Ints,
    columns: Ints,
    values: Floats,
    column_starts: Ints,
    holders: Ints,
    held: Floats,
    lowest: int,
    places: Ints | None,
    products: Floats,
) -> None:
    """Add to `products` the dot products of each source with the rows from `lowest` on.

    The matrix is given twice, by rows and by columns, each as the three arrays of CSR. `places`
    gives each row's column in `products`, or -1. If it is None, the columns are those rows in
    order.
    """
    for line in range(len(sources)):
        own = products[line]
        for entry in range(row_starts[sources[line]], row_starts[sources[line] + 1]):
            value, column = values[entry], columns[entry]
            # Backwards, since a scan of the later rows can then stop early.
            for other in range(column_starts[column + 1] - 1, column_starts[column] - 1, -1):
                row = holders[np.uintp(other)]
                if row < lowest:
                    break
                place = row - lowest if places is None else places[np.uintp(row)]
                if np.uintp(place) < np.uintp(len(own)):
                    own[np.uintp(place)] += value * held[np.uintp(other)]


@kernel
def flag_reaching(products: Floats, ours: Floats, theirs: Floats, flags: Flags) -> None:
    """Flag each product that is at least `ours[its row] + theirs[its column]`."""
    for line in range(len(ours)):
        own = ours[line]
        for column in range(len(theirs)):
            flags[line, column] = products[line, column] >= own + theirs[column]


@kernel
def flag_nearest(
    products: Floats,
    ours: Floats,
    theirs: Floats,
    among: Flags,
    rounding: float,
    margin: float,
    least: Floats,
    nearest: Floats,
    flags: Flags,
) -> None:
    """Flag the columns that may be among each row's k nearest, given the squared lengths.

    `least` is scratch with an entry for each column, and `nearest` is scratch with k entries.
    """
    k = len(nearest)
    for line in range(len(ours)):
        own, doubt = ours[line], 2 * rounding
        for column in range(len(theirs)):
            lengths, product = own + theirs[column], products[line, column]
            least[column] = lengths * (1 - rounding) - 2 * product
        nearest[:] = reach = np.inf
        for column in range(len(theirs)):
            if least[column] >= reach:
                continue
            most = least[column] + doubt * (own + theirs[column])
            if most < reach and among[column]:
                place = k - 1
                while place and nearest[place - 1] > most:
                    nearest[place] = nearest[place - 1]
                    place -= 1
                nearest[place] = most
                reach = nearest[k - 1]
        for column in range(len(theirs)):
            flags[line, column] = among[column] & (least[column] <= reach * margin)


@kernel
def flag_overlapping(overlaps: Floats, bounds: Floats, sizes: Floats, flags: Flags) -> None:
    """Flag each overlap that reaches its row's intercept + slope × its column's size."""
    for line in range(len(overlaps)):
        intercept, slope = bounds[line, 0], bounds[line, 1]
        for column in range(len(sizes)):
            flags[line, column] = overlaps[line, column] >= intercept + slope * sizes[column]


@kernel
def list_most_overlapping(
    overlaps: Floats, ours: Floats, theirs: Floats, among: Flags, shares: Floats, columns: Ints
) -> None:
    """List for each row the k `columns` in `among` that overlap it most for the sets' sizes.

    `ours` and `theirs` are the sizes, and `among` must flag at least k columns. `shares` is scratch
    with k entries.
    """
    k = len(shares)
    for line in range(len(ours)):
        own, best, size = overlaps[line], columns[line], max(ours[line], 1.0)
        shares[:] = lowest = -1.0
        for start in range(0, len(own), _RUN):
            run, sizes, has_any = own[start : start + _RUN], theirs[start : start + _RUN], False
            for entry in range(len(run)):
                has_any |= run[entry] > lowest * (size + sizes[entry])
            for entry in range(len(run) if has_any else 0):
                if run[entry] > lowest * (size + sizes[entry]) and among[start + entry]:
                    share, place = run[entry] / (size + sizes[entry]), k - 1
                    while place and shares[place - 1] < share:
                        shares[place], best[place] = shares[place - 1], best[place - 1]
                        place -= 1
                    shares[place], best[place] = share, start + entry
                    lowest = shares[k - 1]
