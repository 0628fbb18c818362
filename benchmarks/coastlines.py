"""Remakes the built-in coastlines: python -m benchmarks.coastlines FOLDER

FOLDER is the unpacked npm package world-atlas 2.0.2 (`npm pack world-atlas@2.0.2`).
"""

import json
import sys
from pathlib import Path

import numpy as np
import shapely

from densiscope.describe.outlines import wrapped

MAPS = Path(__file__).parents[1] / "resources" / "densiscope_resources" / "maps"
STEPS_A_DEGREE = {"50m": 100, "10m": 400}


def polygon_of(ring: np.ndarray) -> shapely.Geometry:
    """The land within a ring on the sphere, as a polygon in the plane of degrees."""
    ring = np.column_stack([np.unwrap(ring[:, 0], period=360), ring[:, 1]])
    if abs(ring[-1, 0] - ring[0, 0]) > 180:  # It goes round the south pole.
        ring = np.vstack([ring, (ring[-1, 0], -90), (ring[0, 0], -90)])
    valid = shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False)
    return wrapped(np.array([valid]))[0]


def land_in(path: Path, steps: int) -> np.ndarray:
    topology = json.loads(path.read_text())
    scale, shift = topology["transform"]["scale"], topology["transform"]["translate"]
    arcs = [np.cumsum(arc, axis=0) * scale + shift for arc in topology["arcs"]]
    pieces = []
    for rings in topology["objects"]["land"]["geometries"][0]["arcs"]:
        joined = [
            np.vstack([arcs[n] if n >= 0 else arcs[~n][::-1] for n in ring]) for ring in rings
        ]
        polygons = [polygon_of(ring) for ring in joined if len(ring) > 3]
        # Antarctica is a ring along its coast and another near the pole, in either order.
        polygons.sort(key=shapely.area, reverse=True)
        lakes = [each for each in polygons[1:] if each.bounds[1] > -90]
        pieces += [shapely.difference(each, shapely.union_all(lakes)) for each in polygons[:1]]
    parts = shapely.get_parts(shapely.set_precision(pieces, 1 / steps))
    return parts[shapely.area(parts) > 0]


if __name__ == "__main__":
    for name, steps in STEPS_A_DEGREE.items():
        land = land_in(Path(sys.argv[1]) / f"land-{name}.json", steps)
        _, corners, (rings, polygons) = shapely.to_ragged_array(land)
        moves = np.diff(np.rint(corners * steps).astype(np.int32), axis=0, prepend=np.int32(0)).T
        np.savez_compressed(
            MAPS / f"land-{name}.npz",
            steps=steps,
            moves=moves.copy(),
            rings=rings,
            polygons=polygons,
        )
        print(name, len(land), "polygons,", len(corners), "corners")
