"""Converting the names of coordinate systems: WGS 84 is OGC:CRS84 here, EPSG:4326 in files."""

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
    # Without an id, GDAL would label a UTM zone in feet with the EPSG code of the zone in metres.
    return CRS(system.to_json_dict() | {"id": {"authority": "NONE", "code": 100_000}}).to_wkt()
