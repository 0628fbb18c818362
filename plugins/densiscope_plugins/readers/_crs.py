"""Longitude and latitude have one name in a table, and another in most files."""

from densiscope.api import Position

_WGS84_IN_FILES = "EPSG:4326"


def crs_in_table(crs: str | None) -> str | None:
    return Position.WGS84 if crs == _WGS84_IN_FILES else crs


def crs_in_file(crs: str | None) -> str | None:
    """The text to give GDAL for a table's coordinate system."""
    if crs == Position.WGS84:
        return _WGS84_IN_FILES
    if not crs or "[" not in crs or Position("", "", crs=crs).unit in ("", "degree", "metre"):
        return crs
    from pyproj import CRS

    system = CRS(crs)
    if system.is_compound or system.is_bound or system.to_epsg():
        return crs
    # GDAL gives a UTM zone that has no code the code of the zone in metres, whatever its unit.
    return CRS(system.to_json_dict() | {"id": {"authority": "NONE", "code": 100_000}}).to_wkt()
