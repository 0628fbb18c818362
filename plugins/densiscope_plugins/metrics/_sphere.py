"""The great-circle distance, as the chord between points on a unit sphere."""

from functools import partial
from typing import Any

import numpy as np

from densiscope.api import Floats, InputError, NormSpace, in_parallel, readable


def sphere_space(points: Floats, radius: float, names: tuple[str, str], up: int) -> NormSpace:
    """The space of points in degrees, with distances along a sphere of that radius.

    `names` are the two columns', and column `up` is the one that runs from pole to pole.
    """
    place = partial(_unit_vectors, names=names, up=up)
    return NormSpace(
        place(points),
        to_norm=partial(_chord, radius=radius),
        from_norm=partial(_arc, radius=radius),
        outline=partial(_circle, radius=radius, up=up),
        place=place,
    )


def _check_range(degrees: Floats, name: str, low: float, high: float, advice: str) -> None:
    if degrees.min() < low or degrees.max() > high:
        wrong = degrees[(degrees < low) | (degrees > high)][0]
        raise InputError(
            f"The {name} {readable(wrong, 10)} is outside {low} to {high} degrees. {advice}"
        )


def _chord(arc: Any, radius: float) -> Any:
    angle = arc / radius
    # Half way round or more reaches everything, whatever the rounding of opposite points.
    return np.where(angle < np.pi, 2 * np.sin(np.minimum(angle, np.pi) / 2), angle)


def _arc(chord: Any, radius: float) -> Any:
    return np.where(chord < np.inf, 2 * radius * np.arcsin(np.minimum(chord / 2, 1)), chord)


def _circle(centre: Floats, eps: float, radius: float, up: int) -> Floats:
    latitude, angle = np.radians(centre[up]), min(eps / radius, np.pi)
    bearing = np.linspace(0, 2 * np.pi, 129)
    height = np.sin(latitude) * np.cos(angle) + np.cos(latitude) * np.sin(angle) * np.cos(bearing)
    east = np.sin(bearing) * np.sin(angle) * np.cos(latitude)
    turn = np.arctan2(east, np.cos(angle) - np.sin(latitude) * height)
    corners = np.empty((len(bearing), 2))
    corners[:, up] = np.degrees(np.arcsin(height.clip(-1, 1)))
    corners[:, 1 - up] = np.degrees(turn) + centre[1 - up]
    return corners


def _unit_vectors(points: Floats, names: tuple[str, str], up: int) -> Floats:
    _check_range(points[:, up], names[up], -90, 90, f"Are {' and '.join(names)} swapped?")
    _check_range(points[:, 1 - up], names[1 - up], -180, 360, "Is the column in degrees?")
    units = np.empty((len(points), 3))

    def place(first: int, last: int) -> None:
        latitude, longitude = points[first:last, up], points[first:last, 1 - up]
        # One place must be one point, though it may be written as 190 or -170, or be a pole.
        turn = np.radians(np.where(longitude >= 180, longitude - 360, longitude))
        width = np.sin(np.radians(90 - np.abs(latitude)))
        units[first:last, 0], units[first:last, 1] = width * np.cos(turn), width * np.sin(turn)
        units[first:last, 2] = np.sin(np.radians(latitude))

    in_parallel(place, len(points), grain=128)
    return units
