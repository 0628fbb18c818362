"""Longitude and latitude have one name in a table, and another in most files."""

from densiscope.api import Position

_WGS84_IN_FILES = "EPSG:4326"


def crs_in_table(crs: str | None) -> str | None:
    return Position.WGS84 if crs == _WGS84_IN_FILES else crs


def crs_in_file(crs: str | None) -> str | None:
    return _WGS84_IN_FILES if crs == Position.WGS84 else crs
