"""The coordinate system and the units that a LAS header declares, as WKT or as GeoTIFF keys."""

from typing import Any, NamedTuple

from pyproj import CRS
from pyproj.database import get_units_map
from pyproj.exceptions import CRSError

from densiscope_plugins.readers.shared.crs_names import crs_in_table

# GeoTIFF's keys, from OGC 19-008r4.
MODEL, GEODETIC, GEOCENTRIC_UNIT, PROJECTED, LINEAR_UNIT = 1024, 2048, 2052, 3072, 3076
VERTICAL, VERTICAL_UNIT = 4096, 4099
PROJECTED_MODEL = 1
_USER_DEFINED, _DOUBLES_RECORD = 32767, 34736
_SYMBOLS = {"us-ft": "ftUS"}  # Where ours differ from those of PROJ.


class Unit(NamedTuple):
    name: str
    metres: float
    symbol: str = ""
    code: int | None = None


def crs_of(header: Any) -> str | None:
    """The header's coordinate system, with the units that it declares for x, y and z."""
    keys = _geo_keys(header)
    in_wkt, in_keys = _parts(_wkt_system(header)), (_keyed_system(keys), _keyed_vertical(keys))
    # The WKT bit says which of the two is meant. The other may supply what that one lacks.
    first, second = (in_wkt, in_keys) if header.global_encoding.wkt else (in_keys, in_wkt)
    across, up = first[0] or second[0], first[1] or second[1]
    if across is None:
        return None
    if up and len(across.axis_info) == 2:
        return compound_text(across, up)
    if unit := _keyed_unit(keys, VERTICAL_UNIT):
        return with_height_unit(_text_of(across), unit.metres)
    return _text_of(across)


def axis_units(header: Any) -> dict[str, str]:
    """The symbols of the units that GeoTIFF keys give x, y and z, also with no known system."""
    keys = _geo_keys(header)
    across = _keyed_unit(keys, LINEAR_UNIT)
    units = {"x": across, "y": across, "z": _keyed_unit(keys, VERTICAL_UNIT) or across}
    return {axis: unit.symbol for axis, unit in units.items() if unit}


def with_height_unit(crs: str, metres: float) -> str:
    """Return the coordinate system, changed if needed so that one unit of z is `metres` long."""
    system = CRS(crs)
    is_implied = len(system.axis_info) == 2 and system.is_geographic
    declared = 1 if is_implied else system.axis_info[-1].unit_conversion_factor
    if system.is_geocentric or abs(metres / declared - 1) < 1e-5:  # As between two kinds of foot.
        return crs
    unknown = CRS('VERT_CS["unknown",VERT_DATUM["unknown",2005],UNIT["metre",1],AXIS["Up",UP]]')
    up = _in_unit(_parts(system)[1] or unknown, unit_of_size(metres))
    return compound_text(_parts(system)[0] if system.is_compound else system.to_2d(), up)


def compound_text(across: Any, up: CRS) -> str:
    codes = [_epsg_code(part) for part in (across, up)]
    if all(codes):
        return "EPSG:{}+{}".format(*codes)
    components = [part.to_json_dict() for part in (across, up)]
    name = f"{across.name} + {up.name}"
    return CRS({"type": "CompoundCRS", "name": name, "components": components}).to_wkt()


def unit_of_size(metres: float) -> Unit:
    """The EPSG unit that is so many metres long, or else a unit without a code."""
    known = (unit for unit in _units().values() if abs(unit.metres / metres - 1) < 1e-9)
    return next(known, Unit("unknown", metres))


def _units() -> dict[int, Unit]:
    return {
        int(unit.code): Unit(
            unit.name,
            unit.conv_factor,
            _SYMBOLS.get(unit.proj_short_name or "", unit.proj_short_name or ""),
            int(unit.code),
        )
        for unit in get_units_map("EPSG", "linear").values()
    }


def _parts(system: CRS | None) -> tuple[CRS | None, CRS | None]:
    """The horizontal and the vertical part of a coordinate system."""
    if system and system.is_compound:
        return system.sub_crs_list[0], system.sub_crs_list[1]
    return (None, system) if system and system.is_vertical else (system, None)


def _text_of(system: CRS) -> str:
    code = _epsg_code(system)
    return str(crs_in_table(f"EPSG:{code}" if code else system.to_wkt()))


def _epsg_code(system: CRS) -> int | None:
    """The code that the system names, unless the system has another unit than that code."""
    named = system.to_json_dict().get("id", {})
    official = _by_code(named["code"]) if named.get("authority") == "EPSG" else None
    if not official:
        return None
    ours, theirs = (each.axis_info[0].unit_conversion_factor for each in (system, official))
    return int(named["code"]) if abs(ours / theirs - 1) < 1e-9 else None


def _by_code(code: float | None) -> CRS | None:
    try:
        return CRS.from_epsg(int(code)) if code and code != _USER_DEFINED else None
    except (CRSError, ValueError):
        return None


def _wkt_system(header: Any) -> CRS | None:
    for record in (*header.vlrs, *(header.evlrs or ())):
        if (record.user_id, record.record_id) == ("LASF_Projection", 2112):
            try:
                return CRS.from_wkt(getattr(record, "string", ""))
            except CRSError:
                continue
    return None


def _geo_keys(header: Any) -> dict[int, float]:
    """The keys that hold a code or a number, by their ids."""
    records = header.vlrs.get("GeoDoubleParamsVlr")
    doubles = [each.value for record in records for each in record.doubles]
    keys = {}
    for directory in header.vlrs.get("GeoKeyDirectoryVlr"):
        for key in directory.geo_keys:
            if not key.tiff_tag_location:
                keys[key.id] = key.value_offset
            elif key.tiff_tag_location == _DOUBLES_RECORD and key.value_offset < len(doubles):
                keys[key.id] = doubles[key.value_offset]
    return keys


def _keyed_unit(keys: dict[int, float], key: int) -> Unit | None:
    if key not in keys:
        return None
    if keys[key] == _USER_DEFINED and keys.get(key + 1, 0) > 0:  # The next key has its size.
        return unit_of_size(keys[key + 1])
    return _units().get(int(keys[key]))


def _keyed_system(keys: dict[int, float]) -> CRS | None:
    if system := _by_code(keys.get(PROJECTED)):
        return _in_unit(system, _keyed_unit(keys, LINEAR_UNIT)) if system.is_projected else system
    # Beneath a projection that has no code, the geodetic system is not that of x and y.
    if keys.get(MODEL) == PROJECTED_MODEL or keys.get(PROJECTED):
        return None
    system = _by_code(keys.get(GEODETIC))
    if system and system.is_geocentric:
        return _in_unit(system, _keyed_unit(keys, GEOCENTRIC_UNIT))
    return system


def _keyed_vertical(keys: dict[int, float]) -> CRS | None:
    # Older files give the code of a datum or an ellipsoid here, which says nothing of the unit.
    system = _by_code(keys.get(VERTICAL))
    if not (system and system.is_vertical) or system.is_compound:
        return None
    return _in_unit(system, _keyed_unit(keys, VERTICAL_UNIT))


def _in_unit(system: CRS, unit: Unit | None) -> CRS:
    """The same system with its axes in another unit. A false easting keeps its length."""
    if not unit or abs(unit.metres / system.axis_info[0].unit_conversion_factor - 1) < 1e-9:
        return system
    described = (
        system.source_crs if system.is_bound and system.source_crs else system
    ).to_json_dict()
    described.pop("id", None)
    described["coordinate_system"].pop("id", None)
    described["name"] += f" ({unit.name})"
    for axis in described["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": unit.name, "conversion_factor": unit.metres}
    return CRS(described)
