"""The compiled loops of `sparse.py`. Importing this loads numba."""

import numpy as np

from densiscope.api import Flags, Floats, Ints
from densiscope.api.compiling import jit


@jit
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


@jit
def flag_reaching(products: Floats, ours: Floats, theirs: Floats) -> Flags:
    """Flag each product that is at least `ours[its row] + theirs[its column]`."""
    flags = np.empty(products.shape, np.bool_)
    for line in range(len(ours)):
        own = ours[line]
        for column in range(len(theirs)):
            flags[line, column] = products[line, column] >= own + theirs[column]
    return flags


@jit
def flag_nearest(
    products: Floats,
    ours: Floats,
    theirs: Floats,
    among: Flags,
    k: int,
    is_of_sets: bool,
    rounding: float,
    margin: float,
) -> Flags:
    """Flag the columns that may be among each row's `k` nearest, given the squared lengths."""
    flags = np.empty(products.shape, np.bool_)
    least, nearest = np.empty(len(theirs)), np.empty(k)
    for line in range(len(ours)):
        own, doubt = ours[line], 0.0 if is_of_sets else 2 * rounding
        for column in range(len(theirs)):
            lengths, product = own + theirs[column], products[line, column]
            if is_of_sets:
                least[column] = (lengths - 2 * product) / max(lengths - product, 1.0)
            else:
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
    return flags
