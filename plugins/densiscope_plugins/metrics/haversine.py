"""The great-circle distance, as the chord between points on a unit sphere."""

from typing import Any

import numpy as np

from densiscope.api import Floats, InputError, Metric, NormSpace, hookimpl, in_parallel, readable

EARTH_RADIUS = 6_371_008.8


def _check_range(degrees: Floats, name: str, low: float, high: float, advice: str) -> None:
    if degrees.min() < low or degrees.max() > high:
        wrong = degrees[(degrees < low) | (degrees > high)][0]
        raise InputError(
            f"The {name} {readable(wrong, 10)} is outside {low} to {high} degrees. {advice}"
        )


def _chord(metres: Any) -> Any:
    angle = metres / EARTH_RADIUS
    # Half way round or more reaches everything, whatever the rounding of opposite points.
    return np.where(angle < np.pi, 2 * np.sin(np.minimum(angle, np.pi) / 2), angle)


def _metres(chord: Any) -> Any:
    return np.where(chord < np.inf, 2 * EARTH_RADIUS * np.arcsin(np.minimum(chord / 2, 1)), chord)


def _circle(centre: Floats, eps: float) -> Floats:
    latitude, angle = np.radians(centre[0]), min(eps / EARTH_RADIUS, np.pi)
    bearing = np.linspace(0, 2 * np.pi, 129)
    height = np.sin(latitude) * np.cos(angle) + np.cos(latitude) * np.sin(angle) * np.cos(bearing)
    east = np.sin(bearing) * np.sin(angle) * np.cos(latitude)
    turn = np.arctan2(east, np.cos(angle) - np.sin(latitude) * height)
    return np.column_stack(
        [np.degrees(np.arcsin(height.clip(-1, 1))), np.degrees(turn) + centre[1]]
    )


def _on_sphere(points: Floats) -> Floats:
    _check_range(points[:, 0], "latitude", -90, 90, "Are latitude and longitude swapped?")
    _check_range(points[:, 1], "longitude", -180, 360, "Is the column in degrees?")
    units = np.empty((len(points), 3))

    def place(first: int, last: int) -> None:
        latitude, longitude = points[first:last].T
        # One place must be one point, though it may be written as 190 or -170, or be a pole.
        turn = np.radians(np.where(longitude >= 180, longitude - 360, longitude))
        width = np.sin(np.radians(90 - np.abs(latitude)))
        units[first:last, 0], units[first:last, 1] = width * np.cos(turn), width * np.sin(turn)
        units[first:last, 2] = np.sin(np.radians(latitude))

    in_parallel(place, len(points), grain=128)
    return units


def space(points: Floats) -> NormSpace:
    return NormSpace(
        _on_sphere(points), to_norm=_chord, from_norm=_metres, outline=_circle, place=_on_sphere
    )


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "haversine",
            space,
            label="Haversine (map)",
            description="Metres over the Earth's surface, from latitude and longitude in degrees.",
            unit="m",
            columns=(("latitude", "lat", "纬度"), ("longitude", "lon", "long", "lng", "经度")),
            plot_axes=(1, 0),
        )
    ]
