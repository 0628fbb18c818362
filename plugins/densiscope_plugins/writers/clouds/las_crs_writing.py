"""Declaring a coordinate system in a LAS header: as WKT 1 from version 1.4, and else as keys."""

from typing import Any

from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr
from pyproj import CRS
from pyproj.exceptions import CRSError

from densiscope.api import InputError, Position
from densiscope_plugins.readers.clouds import las_crs_reading

_OWNERS = ("LASF_Projection", "liblas")  # libLAS keeps a second copy of the WKT.
_FIRST_FORMAT_WITHOUT_KEYS = 6
_GEOGRAPHIC_MODEL, _GEOCENTRIC_MODEL = 2, 3


def declare_crs(header: Any, crs: str | None, notes: list[str]) -> None:
    """Replace whatever coordinate system the header declares."""
    for records in filter(None, (header.vlrs, header.evlrs)):
        records[:] = [each for each in records if each.user_id not in _OWNERS]
    takes_wkt = header.version.minor >= 4
    if takes_wkt:  # The newer point formats need the bit even with no system.
        header.global_encoding.wkt = True
    if crs:
        system = CRS("EPSG:4326" if crs == Position.WGS84 else crs)
        header.vlrs.append(
            WktCoordinateSystemVlr(_wkt(system, notes))
            if takes_wkt
            else _key_directory(system, header.version)
        )


def is_declared_wrongly(header: Any) -> bool:
    """Whether a LAS 1.4 header lacks the WKT bit that its points need, or holds WKT 2."""
    if header.version.minor < 4:
        return False
    records = (*header.vlrs, *(header.evlrs or ()))
    texts = [each.string for each in records if isinstance(each, WktCoordinateSystemVlr)]
    if any(text.partition("[")[0].endswith("CRS") for text in texts):  # WKT 1 has PROJCS and such.
        return True
    needs_wkt = header.point_format.id >= _FIRST_FORMAT_WITHOUT_KEYS
    return needs_wkt and not (header.global_encoding.wkt and texts)


def _wkt(system: CRS, notes: list[str]) -> str:
    # WKT 1 has no heights above an ellipsoid, so such a system is given by its first two axes.
    for candidate in (system, system.to_2d()):
        try:
            return candidate.to_wkt("WKT1_GDAL")
        except CRSError:
            continue
    notes.append(
        "The coordinate system was written in the newer WKT 2 format, because WKT 1 cannot "
        "describe it. Some programs may not read it."
    )
    return system.to_wkt()


def _key_directory(system: CRS, version: object) -> GeoKeyDirectoryVlr:
    across, up = system.sub_crs_list[:2] if system.is_compound else (system, None)
    if not (code := across.to_epsg()) or code > 32766:
        raise InputError(
            f"LAS {version} can only name a coordinate system that has an EPSG code, and "
            f"{across.name} has none. Export to PLY."
        )
    if across.is_projected:
        keys = {
            las_crs_reading.MODEL: las_crs_reading.PROJECTED_MODEL,
            las_crs_reading.PROJECTED: code,
        }
    else:
        model = _GEOCENTRIC_MODEL if across.is_geocentric else _GEOGRAPHIC_MODEL
        keys = {las_crs_reading.MODEL: model, las_crs_reading.GEODETIC: code}
    if up:
        unit = las_crs_reading.unit_of_size(up.axis_info[0].unit_conversion_factor)
        vertical = {
            las_crs_reading.VERTICAL: up.to_epsg(),
            las_crs_reading.VERTICAL_UNIT: unit.code,
        }
        keys |= {key: value for key, value in vertical.items() if value}
    directory = GeoKeyDirectoryVlr()
    directory.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in keys.items()]
    directory.geo_keys_header.number_of_keys = len(keys)
    return directory
