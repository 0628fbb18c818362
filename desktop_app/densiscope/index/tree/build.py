"""Building the KD-tree: sort the points in Z-order, split them into nodes, and measure those."""

import numpy as np

from densiscope.api import NONE, Array, Floats, Ints, checkpoint, in_parallel
from densiscope.index.separation import Separation
from densiscope.index.tree.float32_filter import LEAST_ERROR, ROUNDING
from densiscope.index.tree.full_leaves import CACHE_LINE, cut_to_fill, largest_to_fill
from densiscope.index.tree.lp_bounds import fit_powers
from densiscope.index.tree.node_geometry import Tree, between, is_leaf, norm
from densiscope.index.tree.separation_axes import SeparationAxes, nodes_separated
from densiscope.index.tree.simd import LANES, inline, kernel, prefetch
from densiscope.index.tree.z_order import sorted_keys

NODE_GRAIN = 16
_BRANCH_POINTS = 1 << 15
_LARGEST_OFFSET = 1e38  # Beyond it an offset may overflow float32, which then tells nothing.


def build_tree(points: Floats, p: float, separation: Separation | None) -> Tree:
    count, dimensions = points.shape
    row_bits = count.bit_length()
    coordinates, offsets = _position_matrices(dimensions, count)
    keys = sorted_keys(points, row_bits, separation, scratch=coordinates[0])
    rows = np.empty(count, np.int32)
    in_parallel(_gather, count, points, keys, row_bits, coordinates, rows)

    fill_up_to = 0 if separation else largest_to_fill(dimensions)
    start, stop = _node_ranges(keys, row_bits, fill_up_to, coordinates, rows)
    del keys
    after, parent, sibling, leaves_before = np.empty((4, len(start)), np.int32)
    leaves = np.empty((len(start) + 1) // 2, np.int32)
    _connect(start, stop, after, parent, sibling, leaves, leaves_before)
    nodes, sample = (start, stop, after), np.sort(points[:: 1 + count // 64], axis=0)
    tree = Tree(
        None if p == 2 else p,
        fit_powers(p),
        coordinates,
        sample[len(sample) // 2],
        offsets,
        rows,
        start,
        stop,
        after,
        parent,
        sibling,
        leaves,
        leaves_before,
        _boxes(coordinates, *nodes),
        np.zeros((2 * dimensions, len(leaves) + LANES), np.float32),
        np.empty(len(start)),
        np.empty(len(start)),
        _separation_axes(separation, rows, *nodes) if separation else None,
    )
    in_parallel(_measure_nodes, len(start), tree, grain=4 * NODE_GRAIN)
    return tree


def _position_matrices(dimensions: int, count: int) -> tuple[Floats, Array]:
    """Return room for the tree's coordinates and offsets. Each row begins a cache line.

    They share an allocation, since a larger block comes with fewer page faults.
    """
    width = -(-(count + LANES) // CACHE_LINE) * CACHE_LINE
    room = np.empty(3 * dimensions * width + CACHE_LINE, np.float32)
    first = -(room.ctypes.data // room.itemsize) % CACHE_LINE
    block = room[first : first - CACHE_LINE].reshape(3, -1)
    coordinates = block[:2].ravel().view(np.float64).reshape(dimensions, width)
    offsets = block[2].reshape(dimensions, width)
    coordinates[:, count:] = offsets[:, count:] = 0
    return coordinates, offsets


def _boxes(coordinates: Floats, start: Ints, stop: Ints, after: Ints) -> Floats:
    """Return the bounding box of every node, indexed by [node, axis, low or high]."""
    boxes = np.empty((len(start), len(coordinates), 2))
    in_parallel(_box_leaves, len(start), coordinates, start, stop, boxes, grain=4 * NODE_GRAIN)
    _box_branches(after, boxes)
    return boxes


def _separation_axes(
    separation: Separation, rows: Ints, start: Ints, stop: Ints, after: Ints
) -> SeparationAxes:
    """Arrange the groups and times in the tree's order, with their range in every node."""
    limits = separation.limits()
    coordinates = np.empty((len(limits), len(rows) + LANES))
    coordinates[:, len(rows) :] = 0
    for (values, _), arranged in zip(limits, coordinates, strict=True):
        in_parallel(_gather_values, len(rows), np.array(values, np.float64), rows, arranged)
    boxes = _boxes(coordinates, start, stop, after)
    is_mixed = (boxes[:, :, 0] != boxes[:, :, 1])[stop - start <= LANES].any(axis=0)
    first_mixed = int(np.append(is_mixed, True).argmax())
    return SeparationAxes(coordinates, boxes, np.array([limit for _, limit in limits]), first_mixed)


@kernel
def _gather_values(first: int, last: int, values: Array, rows: Ints, arranged: Floats) -> None:
    for point in range(np.uintp(first), np.uintp(last)):
        arranged[point] = values[np.uint32(rows[point])]


@kernel
def _gather(
    first: int, last: int, points: Floats, keys: Array, row_bits: int, into: Floats, rows: Ints
) -> None:
    """Copy the points in the order of the sorted keys into `into`, and their rows into `rows`."""
    row_mask = np.uint64((1 << row_bits) - 1)
    for start in range(first, last, LANES):
        own_keys, own_rows = keys[start:last], rows[start : min(start + LANES, last)]
        for place in range(len(own_rows)):
            own_rows[place] = own_keys[place] & row_mask
            prefetch(points, own_rows[place], 0)
        for axis in range(len(into)):
            source, target = points[:, axis], into[axis, start:]
            for place in range(len(own_rows)):
                target[place] = source[np.uint32(own_rows[place])]


def _node_ranges(
    keys: Array, row_bits: int, fill_up_to: int, coordinates: Floats, rows: Ints
) -> Array:
    """Return every node's start and stop. The top is split first, then its branches in parallel."""

    def split(start: int, stop: int, largest: int) -> Array:
        # Room for the worst case. Only the few pages that are written take up memory.
        ranges = np.empty((2 * (stop - start), 2), np.int32)
        pending = np.empty(stop - start, np.int32)
        count = _split(
            start, stop, largest, fill_up_to, keys, row_bits, coordinates, rows, pending, ranges
        )
        return ranges[:count].copy()

    def split_branches(first: int, last: int) -> None:
        for node in range(first, last):
            start, stop = top[node].tolist()
            if stop - start <= _BRANCH_POINTS:
                pieces[node] = split(start, stop, LANES)

    top = split(0, len(keys), _BRANCH_POINTS)
    checkpoint()
    pieces = list(top[:, None])
    in_parallel(split_branches, len(top), grain=1)
    return np.concatenate(pieces).T.copy()


@kernel
def _split(
    start: int,
    stop: int,
    largest: int,
    fill_up_to: int,
    keys: Array,
    row_bits: int,
    coordinates: Floats,
    rows: Ints,
    pending: Ints,
    ranges: Ints,
) -> int:
    """Split a range of points until no piece has more than `largest`.

    Every range on the way is written to `ranges`, depth first. Returns their number.
    """
    pending[0] = stop
    depth, count = 1, 0
    while depth:
        stop = pending[depth - 1]
        ranges[count, 0], ranges[count, 1] = start, stop
        count += 1
        if stop - start <= largest:
            start = stop
            depth -= 1
            continue
        if stop - start <= fill_up_to:
            pending[depth] = cut_to_fill(coordinates, rows, start, stop)
        elif keys[start] >> np.uint64(row_bits) == keys[stop - 1] >> np.uint64(row_bits):
            pending[depth] = _split_widest_side(coordinates, rows, start, stop)
        else:
            pending[depth] = _first_beyond_cut(keys, start, stop)
        depth += 1
    return count


@inline
def _first_beyond_cut(keys: Array, start: int, stop: int) -> int:
    """Return the index of the first key that has the range's highest differing bit set."""
    lowest, highest = keys[start], keys[stop - 1]
    size = stop - start
    while size > 1:
        half = size >> 1
        key = keys[np.uintp(start + half)]
        # Arithmetic in place of a branch, which could not be predicted.
        start += half * ((key ^ lowest) < (key ^ highest))
        size -= half
    return start + 1


@inline
def _extent(values: Floats) -> tuple[float, float]:
    low = high = values[0]
    for index in range(len(values)):
        low, high = min(low, values[index]), max(high, values[index])
    return low, high


@kernel
def _split_widest_side(coordinates: Floats, rows: Ints, start: int, stop: int) -> int:
    """Split points whose keys are equal near the median of their widest axis.

    The points are reordered in place. Returns the position where the second part begins.
    """
    widest_axis, widest, top = 0, 0.0, 0.0
    for axis in range(len(coordinates)):
        low, high = _extent(coordinates[axis, start:stop])
        if high - low > widest:
            widest_axis, widest, top = axis, high - low, high
    if widest == 0:
        return (start + stop) // 2
    side, quarter = coordinates[widest_axis], (stop - start) // 4
    a, b, c = side[start + quarter], side[start + 2 * quarter], side[start + 3 * quarter]
    pivot = max(min(a, b), min(max(a, b), c))
    boundary = np.uintp(start)
    for point in range(np.uintp(start), np.uintp(stop)):
        below = (side[point] <= pivot) & (side[point] < top)  # So neither part can be empty.
        # Swapping every point is harmless, and faster than a branch that cannot be predicted.
        rows[point], rows[boundary] = rows[boundary], rows[point]
        for axis in range(len(coordinates)):
            values = coordinates[axis]
            values[point], values[boundary] = values[boundary], values[point]
        boundary += np.uintp(below)
    return np.int64(boundary)  # type: ignore[return-value]


@kernel
def _connect(
    start: Ints,
    stop: Ints,
    after: Ints,
    parent: Ints,
    sibling: Ints,
    leaves: Ints,
    leaves_before: Ints,
) -> None:
    """Fill in the arrays of `Tree` that say how its nodes are related."""
    parent[0] = sibling[0] = NONE
    place = len(leaves)
    for node in range(len(start) - 1, -1, -1):
        if stop[node] - start[node] <= LANES:
            place -= 1
            after[node], leaves[place] = node + 1, node
        else:
            left, right = node + 1, after[node + 1]
            after[node] = after[right]
            parent[left] = parent[right] = node
            sibling[left], sibling[right] = right, left
        leaves_before[node] = place


@kernel
def _box_leaves(
    first: int, last: int, coordinates: Floats, start: Ints, stop: Ints, boxes: Floats
) -> None:
    for node in range(first, last):
        if stop[node] - start[node] <= LANES:
            for axis in range(len(coordinates)):
                low, high = _extent(coordinates[axis, start[node] : stop[node]])
                boxes[node, axis, 0], boxes[node, axis, 1] = low, high


@kernel
def _box_branches(after: Ints, boxes: Floats) -> None:
    for node in range(len(after) - 1, -1, -1):
        if after[node] != node + 1:
            box, left, right = boxes[node], boxes[node + 1], boxes[after[node + 1]]
            for axis in range(len(box)):
                box[axis, 0] = min(left[axis, 0], right[axis, 0])
                box[axis, 1] = max(left[axis, 1], right[axis, 1])


@kernel
def _measure_nodes(first: int, last: int, tree: Tree) -> None:
    """Fill in each node's diameter, and each leaf's float32 offsets and their rounding error."""
    for node in range(first, last):
        box = tree.boxes[node]
        across = between(box[:, 0], box[:, 1], norm(tree))
        tree.diameter[node] = (
            np.inf if nodes_separated(tree.separation_axes, node, node, True) else across
        )
        if is_leaf(tree, node):
            furthest = between(box[:, 0], tree.origin, norm(tree)) + across
            float32_error = 2 * ROUNDING * furthest + LEAST_ERROR
            tree.float32_error[node] = float32_error if furthest < _LARGEST_OFFSET else np.inf
            for axis in range(len(box)):
                positions, offsets, origin = (
                    tree.coordinates[axis],
                    tree.offsets[axis],
                    tree.origin[axis],
                )
                for side in range(2):
                    place = tree.leaves_before[node]
                    tree.leaf_boxes[2 * axis + side, place] = box[axis, side] - origin
                for point in range(np.uintp(tree.start[node]), np.uintp(tree.stop[node])):
                    offsets[point] = positions[point] - origin
