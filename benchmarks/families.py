"""Seeded labelled 2-D sets, in families like those that clustering methods are judged on.

A family is a function of a random generator that returns one array of points a cluster.
The suggestion's weights are fitted on the `FITTED` families. Tests gate on the `OTHER` ones.
"""

from functools import partial

import numpy as np

TURN = 2 * np.pi


def _polar(radius, angle):
    return np.c_[radius * np.cos(angle), radius * np.sin(angle)]


def _turned(points, angle):
    return points @ _polar(1, np.array([angle, angle + TURN / 4]))


def _blob(rng, n, centre, spread=1.0, angle=0.0):
    return _turned(rng.normal(size=(int(n), 2)) * spread, angle) + centre


def _disc(rng, n, centre, radius, hole=0.0):
    unit = _polar(np.sqrt(rng.uniform(hole**2, 1, int(n))), rng.uniform(0, TURN, int(n)))
    return unit * radius + centre


def _box(rng, n, centre, half, angle=0.0):
    return _turned(rng.uniform(-1, 1, (int(n), 2)) * half, angle) + centre


def _along(rng, n, even):
    return np.linspace(0, 1, int(n)) if even else rng.random(int(n))


def _arc(rng, n, centre, radius, blur, start=0.0, span=TURN, even=False):
    return _polar(radius, start + span * _along(rng, n, even)) + _blob(rng, n, centre, blur)


def _spaced(rng, radii):
    """Centres for discs that do not overlap. Each touches an earlier one, or nearly."""
    centres, looseness = np.zeros((1, 2)), rng.choice([0, 0.2, 0.7])
    while (done := len(centres)) < len(radii):
        beside = rng.integers(done)
        apart = (radii[beside] + radii[done]) * rng.uniform(1.001, 1.002 + looseness)
        centre = centres[beside] + _polar(apart, rng.uniform(0, TURN))
        if (np.hypot(*(centres - centre).T) >= radii[:done] + radii[done]).all():
            centres = np.vstack([centres, centre])
    return centres


def _size(rng, low, high):
    return int(np.exp(rng.uniform(np.log(low), np.log(high))))


def _even(rng, draw, n):
    """Points as a hand or a lattice places them: more evenly than chance does."""
    pool = draw(8 * n)
    chosen, apart = [], np.full(len(pool), np.inf)
    for _ in range(int(n)):
        chosen.append(pool[np.argmax(apart * rng.uniform(0.6, 1, len(pool)))])
        apart = np.minimum(apart, np.hypot(*(pool - chosen[-1]).T))
    return np.array(chosen)


def four_blobs(rng):
    gap, ratio = rng.uniform(3.2, 6), rng.choice([1, 1, 2, 4, 6, 10])
    sizes = 1000 * np.array([ratio, 1, 1, 1]) / (ratio + 3)
    corners = gap * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    return [_blob(rng, n, corner) for n, corner in zip(sizes, corners, strict=True)]


def many_blobs(rng):
    count, each = rng.integers(9, 41), _size(rng, 25, 330)
    centres = _spaced(rng, np.full(count, rng.uniform(1.6, 3.3)))
    return [_blob(rng, each, c, rng.uniform(0.7, 1.15, 2), rng.uniform(0, TURN)) for c in centres]


def ellipses(rng):
    spreads = rng.uniform(0.3, 2, (rng.choice([3, 4, 4, 10, 20]), 2))
    centres = _spaced(rng, spreads.max(axis=1) * rng.uniform(1.3, 3))
    most = 500 if len(spreads) <= 10 else 120
    return [
        _blob(rng, rng.uniform(0.1, 1) * most, centre, spread, rng.uniform(0, TURN))
        for centre, spread in zip(centres, spreads, strict=True)
    ]


def few_blobs(rng):
    count, each = rng.integers(2, 7), _size(rng, 40, 1500)
    centres = _spaced(rng, np.full(count, rng.uniform(1.5, 4.5)))
    return [_blob(rng, each * rng.uniform(0.7, 1), centre) for centre in centres]


def varied_blobs(rng):
    spreads, each = np.exp(rng.uniform(0, 1.6, rng.integers(3, 6))), _size(rng, 100, 500)
    centres = _spaced(rng, spreads * rng.uniform(2, 3.5))
    return [_blob(rng, each, *blob) for blob in zip(centres, spreads, strict=True)]


def stripes(rng):
    gap, length, each = rng.uniform(5, 11), rng.uniform(5, 15), _size(rng, 150, 500)
    return [_blob(rng, each, (0, gap * i), (length, 1)) for i in range(rng.integers(2, 4))]


def moons(rng):
    each, blur, ratio = _size(rng, 150, 2000), rng.uniform(0.03, 0.12), rng.choice([1, 1, 0.4])
    upper = _arc(rng, each * ratio, (0, 0), 1, blur, 0, TURN / 2, rng.random() < 0.5)
    return [upper, _arc(rng, each, (1, 0.5), 1, blur, TURN / 2, TURN / 2)]


def rings(rng):
    each, blur, even = _size(rng, 100, 600), rng.choice([0.002, 0.04, 0.1]), rng.random() < 0.5
    first = rng.choice([0, 1, 1])
    radii = first + np.arange(rng.integers(2, 5))
    return [_arc(rng, each, (0, 0), r, blur if r else 0.15, even=even) for r in radii]


def spirals(rng):
    arms, turns, each = rng.integers(2, 4), rng.uniform(1, 2.2), _size(rng, 100, 600)
    along, blur = _along(rng, each, each < 350) ** rng.uniform(0.6, 1), rng.choice([0.002, 0.015])
    return [
        _polar(0.3 + along * turns, TURN * (along * turns + arm / arms)) + _blob(rng, each, 0, blur)
        for arm in range(arms)
    ]


def _shapes(rng, count, total):
    """Bars, discs, rings and waves of about one density, dropped wherever they keep a gap."""
    from scipy.spatial import KDTree

    parts, side, gap = [], 1.2 * np.sqrt(count), rng.uniform(1.5, 3.5) * np.sqrt(2 * count / total)
    while len(parts) < count:
        size, width, n = rng.uniform(0.5, 2), rng.uniform(0.15, 0.35), total / count / 2
        match rng.integers(4):
            case 0:
                part = _box(rng, n * 4 * size * width, 0, (size, width))
            case 1:
                part = _disc(rng, n * 0.7 * size**2, 0, (size / 2, size / 2.2))
            case 2:
                part = _disc(rng, n * 1.2 * size**2, 0, size, 0.7)
                part = part[part[:, 0] < size * rng.uniform(0, 1.5)]
            case _:
                part = _box(rng, n * 6 * size * width, 0, (1.5 * size, width))
                part[:, 1] += 0.4 * np.sin(2.5 * part[:, 0])
        part = _turned(part, rng.uniform(0, TURN)) + rng.uniform(0, side, 2)
        if not parts or KDTree(np.vstack(parts)).query(part)[0].min() > gap:
            parts.append(part)
        side *= 1.001
    return parts


def shapes(rng):
    return _shapes(rng, rng.integers(3, 10), _size(rng, 600, 4000))


def _with_noise(rng, parts, share):
    """Noise, which is the last part, lies only where the clusters do not."""
    from scipy.spatial import KDTree

    points = np.vstack(parts)
    tree, margin = KDTree(points), np.ptp(points, axis=0) * 0.05
    noise = rng.uniform(
        points.min(0) - margin, points.max(0) + margin, (int(len(points) * share), 2)
    )
    return [*parts, noise[tree.query(noise)[0] > np.median(tree.query(points, 4)[0][:, -1])]]


def noisy_shapes(rng):
    parts = _shapes(rng, rng.integers(4, 10), _size(rng, 3000, 9000))
    return _with_noise(rng, parts, rng.uniform(0.05, 0.25))


def noisy_blobs(rng):
    spreads, each = rng.uniform(0.7, 1.3, rng.integers(2, 8)), _size(rng, 60, 600)
    centres = _spaced(rng, spreads * rng.uniform(3, 7))
    parts = [_blob(rng, each, *blob) for blob in zip(centres, spreads, strict=True)]
    return _with_noise(rng, parts, rng.uniform(0.05, 0.4))


def touching_discs(rng):
    radii, density = rng.uniform(1, 2.5, rng.integers(2, 9)), _size(rng, 12, 60)
    centres = _spaced(rng, radii * rng.uniform(0.98, 1.15))
    return [
        _even(rng, partial(_disc, rng, centre=centre, radius=radius), density * radius**2)
        for centre, radius in zip(centres, radii, strict=True)
    ]


def diamonds(rng):
    across, down, each = rng.integers(2, 4), rng.integers(1, 4), _size(rng, 150, 400)
    step = np.sqrt(8) * rng.uniform(0.97, 1.08)
    return [_box(rng, each, step * np.array(at), 1, TURN / 8) for at in np.ndindex(across, down)]


def big_and_small(rng):
    density, gap = _size(rng, 200, 600), rng.uniform(0.1, 0.3)
    parts = [_disc(rng, 3 * density, (0, 0), 1)]
    for side in (-1, 1):
        parts.append(_disc(rng, density * 0.6, (side * (0.7 + gap / 2), 1.3 + gap), (0.7, 0.25)))
        parts.append(_disc(rng, density * 0.4, (1.3 + gap, side * (0.2 + gap / 2)), 0.2))
    return _with_noise(rng, parts, 0.08) if rng.random() < 0.3 else parts


def donut(rng):
    each, blur = _size(rng, 200, 500), rng.uniform(0.01, 0.06)
    parts = [_arc(rng, each, (0, 0), 1, blur), _blob(rng, each, 0, rng.uniform(0.08, 0.2))]
    beside = _blob(rng, each, (rng.uniform(1.7, 2.5), 0), rng.uniform(0.08, 0.2))
    return [*parts, beside][: rng.integers(2, 4)]


def tight_groups(rng):
    """Far apart, and themselves spaced unevenly, so that groups of groups also look right."""
    spreads, each = rng.uniform(0.5, 1.5, rng.integers(3, 9)), _size(rng, 20, 300)
    centres = _spaced(rng, np.exp(rng.uniform(1.2, 3, len(spreads))))
    draw = _blob if rng.random() < 0.5 else lambda *a: _disc(*a[:3], 2 * a[3])
    return [draw(rng, each, *group) for group in zip(centres, spreads, strict=True)]


def thin_lines(rng):
    each, blur, even = _size(rng, 60, 400), rng.choice([0.002, 0.01]), rng.random() < 0.5
    parts = []
    for line in range(rng.integers(2, 6)):
        x = (_along(rng, each, even) - 0.5) * rng.uniform(0.5, 2)
        parts.append(np.c_[x, 0.2 * x**2] + _blob(rng, each, (0, 0.25 * line), blur))
    return parts


def mixture(rng):
    """Curves, blobs and even patches side by side, each with a density of its own."""
    radii, each, parts = rng.uniform(1, 2.5, rng.integers(3, 7)), _size(rng, 50, 400), []
    for centre, radius in zip(_spaced(rng, radii * 1.1), radii, strict=True):
        n = each * rng.uniform(0.5, 1.5)
        match rng.integers(4):
            case 0:
                parts.append(_blob(rng, n, centre, radius * rng.uniform(0.2, 0.45)))
            case 1:
                parts.append(_even(rng, partial(_disc, rng, centre=centre, radius=radius), n))
            case 2:
                parts.append(_box(rng, n, centre, radius * rng.uniform(0.3, 0.8, 2)))
            case _:
                parts.append(_arc(rng, n, centre, radius, 0.05, 0, rng.uniform(3, TURN), True))
    return parts


def necks(rng):
    """Even patches, some joined by a thin bridge whose halves belong to either end."""
    radii, density = rng.uniform(1, 2.5, rng.integers(3, 8)), _size(rng, 15, 80)
    centres, parts = _spaced(rng, radii + rng.uniform(0.15, 0.4)), []
    for centre, radius in zip(centres, radii, strict=True):
        draw = partial(_disc, rng, centre=centre, radius=radius)
        parts.append(_even(rng, draw, density * radius**2))
    way = centres[1] - centres[0]
    along = np.arange(radii[0], np.hypot(*way) - radii[1], 1.3 / np.sqrt(density))
    bridge = centres[0] + np.outer(along, way / np.hypot(*way))
    for end, half in enumerate(np.array_split(bridge, 2)):
        parts[end] = np.vstack([parts[end], half])
    return parts


def crowded_blobs(rng):
    count, each = rng.integers(2, 16), _size(rng, 100, 400)
    centres = _spaced(rng, np.full(count, rng.uniform(1.3, 1.9)))
    return [_blob(rng, each, c, rng.uniform(0.5, 1.2, 2), rng.uniform(0, TURN)) for c in centres]


def handful(rng):
    centres = _spaced(rng, np.full(rng.integers(2, 5), rng.uniform(2.5, 5)))
    return [_blob(rng, rng.integers(4, 16), centre) for centre in centres]


def many_columns(rng):
    """The one family that is not 2-D."""
    columns, each, apart = _size(rng, 3, 60), _size(rng, 30, 300), rng.uniform(4, 9)
    centres = rng.normal(size=(rng.integers(3, 12), columns)) * apart / columns**0.3
    return [rng.normal(centre, rng.uniform(0.7, 1.3), (each, columns)) for centre in centres]


def smile(rng):
    each, blur = _size(rng, 80, 300), rng.uniform(0.005, 0.04)
    eyes = [_blob(rng, each, (x, 0.35), rng.uniform(0.02, 0.07)) for x in (-0.35, 0.35)]
    mouth = _arc(rng, each, (0, 0), 0.55, blur, 0.6 * TURN, 0.3 * TURN)
    return [*eyes, mouth, _arc(rng, each, (0, 0), 1, blur, even=each < 180)]


def disc_in_disc(rng):
    total, hole = _size(rng, 1000, 5000), rng.uniform(0.45, 0.7)
    inner = _disc(rng, total * rng.uniform(0.25, 0.6), 0, hole - rng.uniform(0, 0.15))
    return [inner, _disc(rng, total - len(inner), 0, 1, hole)]


def blob_lattice(rng):
    side, gap, each = rng.integers(2, 6), rng.uniform(3.5, 7), _size(rng, 40, 200)
    return [_blob(rng, each, gap * np.array(at)) for at in np.ndindex(side, side)]


def bars_and_blobs(rng):
    each, gap = _size(rng, 100, 300), rng.uniform(4, 7)
    bars = [_box(rng, each * 1.5, (0, y), (12, 1)) for y in (-8, -8 - gap)]
    return bars + [_blob(rng, each, (x * gap, 0)) for x in range(rng.integers(1, 5))]


def heavy_tails(rng):
    centres = _spaced(rng, np.full(rng.integers(3, 16), rng.uniform(2.5, 5)))
    each, freedom = _size(rng, 100, 350), rng.uniform(3, 8)
    return [rng.standard_t(freedom, (each, 2)) + centre for centre in centres]


def bananas(rng):
    each, width = _size(rng, 100, 800), rng.uniform(0.1, 0.2)
    ring = _disc(rng, 4 * each, 0, 1 + width, (1 - width) / (1 + width))
    middle = _disc(rng, each / 2, 0, rng.uniform(0.3, 0.55))
    return [ring[ring[:, 1] > 0.4], middle, ring[ring[:, 1] < -0.4]]


FITTED = [
    *(four_blobs, many_blobs, ellipses, few_blobs, varied_blobs, stripes, moons, rings, spirals),
    *(shapes, noisy_shapes, noisy_blobs, touching_discs, diamonds, big_and_small, donut),
    *(tight_groups, thin_lines, mixture, necks, crowded_blobs, handful, many_columns),
]
OTHER = [smile, disc_in_disc, blob_lattice, bars_and_blobs, heavy_tails, bananas]


def make(family, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Points and their classes. Half the sets have their rows in class order, as files often do."""
    rng = np.random.default_rng([seed, *family.__name__.encode()])
    parts = family(rng)
    classes = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    order = rng.permutation(len(classes)) if seed % 2 else slice(None)
    return np.vstack(parts)[order], classes[order]


def without_groups(rows: int, seed: int):
    """Named sets with one peak or none, in 2 to 60 columns."""
    rng = np.random.default_rng([seed, rows])
    for columns in (2, 3, 6, 20, 60):
        shape, mixing = (rows, columns), rng.normal(size=(columns, columns))
        correlated = rng.normal(size=shape) @ (mixing * rng.exponential(size=(columns, 1)) ** 2)
        kinds = {
            "normal": rng.normal(size=shape),
            "uniform": rng.random(shape),
            "log-normal": rng.lognormal(size=shape),
            "heavy tails": rng.standard_t(3, shape),
            "ratings": rng.binomial(4, 0.5, shape).astype(float),
            "correlated": correlated,
            "correlated log-normal": np.exp(0.7 * correlated / correlated.std(axis=0)),
        }
        yield from ((f"{name} {columns}-D", points) for name, points in kinds.items())
