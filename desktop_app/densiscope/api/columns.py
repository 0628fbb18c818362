"""What each column of a table holds and is for, and which columns place a row."""

from dataclasses import KW_ONLY, dataclass
from enum import StrEnum, auto
from functools import cache
from typing import ClassVar


class Kind(StrEnum):
    """What a column holds. The first four can be clustered as numbers, with times in seconds."""

    NUMBER = auto()
    DATETIME = auto()
    DURATION = auto()  # Also a time of day.
    BOOLEAN = auto()
    CATEGORY = auto()
    TEXT = auto()
    VECTOR = auto()  # Several numbers in each cell.
    POSITION = auto()  # A place or a shape in each cell.
    NESTED = auto()  # Lists or records, typed or as JSON text.


class Role(StrEnum):
    """What a column is for. Only a `FEATURE` or a coordinate is clustered by default."""

    FEATURE = auto()
    LATITUDE = auto()
    LONGITUDE = auto()
    RA = auto()  # Right ascension, in degrees.
    DEC = auto()  # Declination.
    ID = auto()
    NAME = auto()
    CLASS = auto()
    TIMESTAMP = auto()
    ERROR = auto()  # The uncertainty of another column.
    UNUSED = auto()


@dataclass(frozen=True)
class Column:
    """A reader gives what its format declares. The app works out any `kind` or `role` left None.

    For times: `date_order` is "ymd", "dmy" or "mdy" for dates that are text, or "" while that is
    in doubt. `ticks_per_second` is above 0 for Unix times, such as 1000 for milliseconds. `clock`
    names the column that holds the time of day for these dates. `utc_offset` is the seconds by
    which the file's local time is ahead of typed times that had to be stored in UTC.

    With `is_code`, the cells are never read as numbers, even where they are digits. `chosen_kind`
    is the user's own word for the column, from the option `kinds`. `unit_in_cells` is the currency
    or unit that was left off the numbers, as the cells write it.

    `made_from` names the column of vectors or places that the app took this one out of.
    `name_in_file` is the file's own name for it, where that was taken, or where a coordinate of
    the geometry was also a column of the file. With `is_json`, the cells that were not text in the
    file are held as JSON.
    """

    kind: Kind | None = None
    role: Role | None = None
    _: KW_ONLY
    unit: str = ""
    date_order: str = ""
    made_from: str | None = None
    name_in_file: str | None = None
    is_json: bool = False
    ticks_per_second: int = 0
    clock: str | None = None
    utc_offset: int = 0
    is_code: bool = False
    chosen_kind: str = ""
    unit_in_cells: str = ""


@dataclass(frozen=True)
class Position:
    """The names of the columns that place a row: across (or longitude), up, and height.

    `crs` is any text that pyproj knows as a coordinate system, or None if there is none.

    `is_geometry` says that the file held these apart from its other columns, as GeoJSON does.
    Then `shape` may name a column of GeoJSON text for the rows that are not single points, and
    `id` one with the features' own ids.
    """

    WGS84: ClassVar[str] = "OGC:CRS84"
    """Plain longitude and latitude."""

    x: str
    y: str
    z: str | None = None
    _: KW_ONLY
    crs: str | None = None
    is_geometry: bool = False
    shape: str | None = None
    id: str | None = None

    @property
    def unit(self) -> str:
        """The unit of `x` and `y`, such as "degree" or "metre". It is "" for an unknown `crs`."""
        return "degree" if self.crs == self.WGS84 else _unit_of(self.crs) if self.crs else ""

    @property
    def is_geographic(self) -> bool:
        """Whether `x` and `y` are longitude and latitude in degrees."""
        return self.unit == "degree"


@cache
def _unit_of(crs: str) -> str:
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        name = CRS.from_user_input(crs).axis_info[0].unit_name
    except (CRSError, IndexError):
        return ""
    return "degree" if name.lower().startswith("degree") else name
