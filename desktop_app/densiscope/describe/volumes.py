"""The volume of each group's convex hull.

This is Quickhull over all the groups in one compiled loop. SciPy's Qhull needs a call for each
group, which is ten times as slow for many small clusters: see docs/performance.md.
"""

import numpy as np

from densiscope.api import Array, Flags, Floats, Ints, compiled_in_place, in_parallel
from densiscope.describe.cluster_statistics import Groups

# Points are snapped to a grid of this many steps, so orientation tests are exact in 64 bits.
_STEPS = 2**20 - 1
_FLAT = 1e-10  # A volume below this share of the bounding box is rounding error.


def hull_volumes(groups: Groups, axes: list[Floats]) -> Floats:
    """The volume of each group, and last that of all their rows.

    The three axes are in the order of `groups.rows`. A row with a gap is left out.
    """
    points, sizes = np.stack(axes, axis=1, dtype=np.float64), groups.sizes
    if not np.isfinite(points).all():
        is_known = np.isfinite(points.sum(axis=1))
        points, sizes = points[is_known], groups.count(is_known)
    volumes, is_outer = _hulls(points, sizes)
    # Only a vertex of some group's hull can be a vertex of the hull of all rows.
    corners = points[is_outer]
    return np.append(volumes, _hulls(corners, np.array([len(corners)]))[0])


def _hulls(points: Floats, sizes: Ints) -> tuple[Floats, Flags]:
    """Each hull's volume, and flags on all the points that may be its corners."""
    ends, found = np.append(0, np.cumsum(sizes)), np.zeros(len(sizes))
    is_outer = np.ones(len(points), bool)

    def measure(first: int, last: int) -> None:
        scratch = _scratch(int(sizes[first:last].max()) + 1)
        _measure(first, last, ends, found, is_outer, scratch, points)

    in_parallel(measure, len(sizes), grain=2, report=False)
    return found, is_outer


def _scratch(most: int) -> tuple[Array, ...]:
    """The arrays for a hull of up to `most` points. Only the pages that are written take memory."""
    room = 4 * most + 8
    by_point = np.empty((most, 3)), np.empty((most, 3), np.int64), *np.empty((2, most), np.int64)
    by_face = *np.empty((3, room, 3), np.int64), *np.empty((7, room), np.int64)
    return *by_point, *by_face, np.zeros(room, bool)


@compiled_in_place
def _measure(
    first: int,
    last: int,
    ends: Ints,
    found: Floats,
    is_outer: Flags,
    scratch: tuple[Array, ...],
    points: Floats,
) -> None:
    """Set `found` for the groups from `first` to `last`, and clear `is_outer` for inner points."""
    exact, grid, following, leaving = scratch[:4]
    # A face's corners, the faces across its edges, and its plane. Edge n starts at corner n.
    corners, across, planes = scratch[4:7]
    # Each point outside the hull waits in a list at one face that it sees, the furthest first.
    head, furthest, seen, seen_from, made, unused, waiting, is_waiting = scratch[7:]

    def set_face(face: int, a: int, b: int, c: int) -> None:
        corners[face, 0], corners[face, 1], corners[face, 2] = a, b, c
        ux, uy, uz = grid[b, 0] - grid[a, 0], grid[b, 1] - grid[a, 1], grid[b, 2] - grid[a, 2]
        vx, vy, vz = grid[c, 0] - grid[a, 0], grid[c, 1] - grid[a, 1], grid[c, 2] - grid[a, 2]
        planes[face, 0], planes[face, 1] = uy * vz - uz * vy, uz * vx - ux * vz
        planes[face, 2] = ux * vy - uy * vx
        head[face], furthest[face], seen_from[face] = -1, 0, -1

    def height(face: int, point: int) -> int:
        a = corners[face, 0]
        return (  # type: ignore[no-any-return]
            planes[face, 0] * (grid[point, 0] - grid[a, 0])
            + planes[face, 1] * (grid[point, 1] - grid[a, 1])
            + planes[face, 2] * (grid[point, 2] - grid[a, 2])
        )

    for group in range(first, last):
        start, count = ends[group], ends[group + 1] - ends[group]
        if count < 4:
            continue
        box = 1.0
        for axis in range(3):
            low = high = points[start, axis]
            for point in range(count):
                low = min(low, points[start + point, axis])
                high = max(high, points[start + point, axis])
            box *= high - low
            scale = 1 / (high - low) if high - low > 1e-300 else 0.0
            for point in range(count):
                exact[point, axis] = (points[start + point, axis] - low) * scale
                grid[point, axis] = int(exact[point, axis] * _STEPS + 0.5)
        if not box > 0:
            continue

        # The hull starts as the two sides of a wide triangle.
        a = b = c = 0
        for point in range(count):
            a = point if grid[point, 0] < grid[a, 0] else a
            b = point if grid[point, 0] > grid[b, 0] else b
        widest = 0
        for point in range(count):
            set_face(0, a, b, point)
            size = abs(planes[0, 0]) + abs(planes[0, 1]) + abs(planes[0, 2])
            if size > widest:
                widest, c = size, point
        set_face(0, a, b, c)
        set_face(1, b, a, c)
        for edge in range(3):
            across[0, edge], across[1, edge] = 1, 0
        for point in range(count):
            following[point] = point - 1
        # A point in the triangle's plane sees neither side, so all wait for the first apex.
        apex, homeless, face, tallest = -1, count - 1, 0, 0
        for point in range(count):
            above = height(0, point)
            if abs(above) > tallest:
                apex, tallest, face = point, abs(above), int(above < 0)
        faces, unused_count, waiting_count, volume = 2, 0, 0, 0.0
        for point in range(count):
            is_outer[start + point] = apex < 0 or point in (a, b, c)

        while apex >= 0:
            is_outer[start + apex] = True
            # Replace the faces that the apex sees by a cone from their horizon to the apex.
            seen[0], seen_from[face], seen_count, made_count, at = face, apex, 1, 0, 0
            if faces == 2:
                made[0], made_count = 1 - face, 1
            kept_count = made_count
            while at < seen_count:
                face, at = seen[at], at + 1
                for edge in range(3):
                    other = across[face, edge]
                    if seen_from[other] == apex:
                        continue
                    if height(other, apex) > 0:
                        seen[seen_count], seen_from[other] = other, apex
                        seen_count += 1
                        continue
                    if unused_count:
                        unused_count -= 1
                        new = unused[unused_count]
                    else:
                        new, faces = faces, faces + 1
                    a, b = corners[face, edge], corners[face, (edge + 1) % 3]
                    set_face(new, a, b, apex)
                    across[new, 0], leaving[a], made[made_count] = other, new, new
                    made_count += 1
                    for back in range(3):
                        if corners[other, back] == b:
                            across[other, back] = new
            for at in range(kept_count, made_count):
                other = leaving[corners[made[at], 1]]
                across[made[at], 1], across[other, 2] = other, made[at]

            for at in range(seen_count):
                face = seen[at]
                a, b, c = corners[face, 0], corners[face, 1], corners[face, 2]
                for x in range(3):
                    y, z = (x + 1) % 3, (x + 2) % 3
                    volume += (exact[apex, x] - exact[a, x]) * (
                        (exact[b, y] - exact[a, y]) * (exact[c, z] - exact[a, z])
                        - (exact[b, z] - exact[a, z]) * (exact[c, y] - exact[a, y])
                    )
                point, head[face], homeless = max(head[face], homeless), -1, -1
                unused[unused_count] = face
                unused_count += 1
                while point >= 0:
                    after = following[point]
                    for place in range(made_count):
                        new = made[place]
                        above = height(new, point)
                        if above > furthest[new]:
                            following[point], head[new], furthest[new] = head[new], point, above
                        elif above > 0:
                            following[point] = following[head[new]]
                            following[head[new]] = point
                        if above > 0:
                            break
                    point = after

            for at in range(made_count):
                if head[made[at]] >= 0 and not is_waiting[made[at]]:
                    waiting[waiting_count], is_waiting[made[at]] = made[at], True
                    waiting_count += 1
            apex = -1
            while apex < 0 and waiting_count:
                waiting_count -= 1
                face = waiting[waiting_count]
                apex, is_waiting[face] = head[face], False
        found[group] = volume / 6 * box if volume > _FLAT else 0
