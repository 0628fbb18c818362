"""What a column's name says about it. This is the only place where names are interpreted."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

# These match a name's words, as `words_of` gives them.
ID = re.compile(
    r"(.* )?(id|uuid|guid|objectid|fid|zip|zipcode|zip code|postcode|postal code|fips|phone)"
    r"|id .*|idx|index|#|(row|record|case|serial) ?(id|no|num|number|names?|index)|unnamed 0"
    r"|(index )?level \d|.*(编号|序号|邮编|电话)"
)
# "userid" is among these, and "paid" and "acid" are not.
ID_IF_DISTINCT = re.compile(
    r".*(no|nr|num|nbr|number|nummer|key|code|ref|#|号|码)|(.* )?(\w{3,}[^aou ]|[psu])id"
)
CLASS = re.compile(
    r"((true|ground truth) )?(class|label|target|species|category|group|cluster|truth|variety)"
    r"(e?s)?( (label|id|name))?|类别|分类|类|标签|类标号?"
)
RESULT = re.compile(r"(cluster|role)( \d+)?")
NAMES = (
    re.compile(r"names?|名称|姓名|名字"),
    re.compile(r".* name|.*名称"),
    re.compile(r"title|word|text|term|string|sequence|place|description"),
)
UNNAMED = re.compile(r"column \d+|v\d+|\d+")
DATE = re.compile(r"(.* )?(date|day|datum|ymd|yyyymmdd)( .*)?|.*日期")
TIMESTAMP = re.compile(r"(.* )?(time ?stamp|date ?time|unix ?time|epoch)( .*)?|.*时间戳")
TIME = re.compile(r"(.* )?(time|ts|date|created|updated|modified)( .*)?|.* at|.*时间")
PLACE = re.compile(
    r"(.* )?(location|geo\w*|gps|coord\w*|lat\w*|lon\w*|lng\w*)( .*)?|.*(坐标|经纬度|位置)"
)
LONGITUDE_FIRST = re.compile(r".*(lon|lng).*lat.*|.*经纬度")
SKY_AXES = (("ra", "raj2000", "ra icrs"), ("dec", "de", "dej2000", "decj2000", "de icrs"))
PLANE_AXES = (
    (("x", "横坐标", "x坐标"), ("y", "纵坐标", "y坐标"), ("z",)),
    (("easting", "eastings"), ("northing", "northings")),
    SKY_AXES,
)

_ERROR_WORD = r"(?:e|err|error|errors|unc|uncertainty|sigma|std|stdev|stderr|sd|se)"
_ERROR = re.compile(rf"{_ERROR_WORD} (.+)|(.+) {_ERROR_WORD}|(.+)(?:err|误差)")
_BARE_ERROR = re.compile(r"err|error|uncertainty( [xyz]+)?|误差")
_BEFORE_AXIS = (
    r"(?:(?:pos|position|coord|coordinate|centroid|center|centre|point|geometry|decimal|gps) ?)?"
)
_AFTER_AXIS = r"(?: ?(?:pos|position|coord|coordinate)| (?:[kcmuµμn]?m|px|ft|dd|deg|degrees))?"
_MAP_AXIS = re.compile(
    r"(?P<before>.*?)"
    r"(?:(?P<latitude>\blat|latt?itud(?:e|ine)?|breitengrad|широта|纬度|緯度|위도)"
    r"|\b(?:lon|long|lng)|longitud(?:e|ine)?|l(?:ä|ae)ngengrad|долгота|经度|經度|経度|경도)"
    r"(?P<after>(?: ?(?:\d+|wgs|dd|dms|deg|degrees?|dec|decimal|coord\w*|pos\w*|坐标))*| \w+?)"
    r"(?: [nsew]| north| east| west| south)?"
)
# Beside one of these words, lat and long are lateral and longitudinal, or only part of a position.
_NO_POSITION = re.compile(
    r"\b(acc\w*|g|force|vel\w*|speed|jerk|slip|ms|dist\w*|offset|diff|delta|min|minutes|sec"
    rf"|seconds|ref|dir|{_ERROR_WORD})\b(?<!\be)"
)
_NEGATIVE_HEMISPHERE = re.compile(
    r"(?:[°( _]|deg(?:rees)?[ _]?)(?:S|W|[sS]outh|[wW]est)[)\]]?$|南纬|西经"
)


@lru_cache(maxsize=20_000)
def words_of(name: str) -> str:
    """The name's words in lower case, without a unit: "PositionX [nm]" becomes "position x"."""
    name = re.sub(r"(?<=\S)\s*[\[(（].*[\])）]$", "", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", name.lower()))


def is_like(name: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch(words_of(name)))


def unit_in(name: str) -> str:
    """What stands in brackets at the end of a name, such as "nm"."""
    found = re.search(r"[\[(]\s*(\w+)\s*[\])]$", name)
    return found[1] if found else ""


def error_columns(names: Sequence[str]) -> set[str]:
    """The names such as `ra_error` that go with another column's, and any plain `error`."""
    present = set(map(words_of, names))
    return {
        name
        for name in names
        if is_like(name, _BARE_ERROR)
        or ((found := _ERROR.fullmatch(words_of(name))) and present.intersection(found.groups()))
    }


def is_map_axis(name: str) -> bool:
    return bool(_MAP_AXIS.fullmatch(words_of(name)))


def map_pairs(names: Iterable[str]) -> list[tuple[str, str]]:
    """Each longitude with its latitude, such as `pickup_lon` and `pickup_lat`, plainest first."""
    latitudes: dict[tuple[str, str], list[str]] = {}
    longitudes: dict[tuple[str, str], list[str]] = {}
    for name in names:
        found = _MAP_AXIS.fullmatch(words_of(name))
        if found and not _NO_POSITION.search(f"{found['before']} {found['after']}"):
            axis = latitudes if found["latitude"] else longitudes
            key = found["before"], re.sub("^ [nsew]$", "", found["after"])
            axis.setdefault(key, []).append(name)
    keys = sorted((key for key in longitudes if key in latitudes), key=any)
    return [pair for key in keys for pair in zip(longitudes[key], latitudes[key], strict=False)]


def counts_southwards_or_westwards(name: str) -> bool:
    """Whether it is like "Longitude (°W)"."""
    return bool(_NEGATIVE_HEMISPHERE.search(name))


def minutes_and_seconds(name: str, names: Sequence[str]) -> list[str]:
    """For a column such as `lat_deg`, those such as `lat_min` and `lat_sec` that there are."""
    stem = re.sub(r" (d|deg|degrees)$", "", words_of(name))
    if stem == words_of(name):
        return []
    parts = ("m", "min", "minutes"), ("s", "sec", "seconds")
    return find_axes(names, [[f"{stem} {word}" for word in words] for words in parts])


def find_axes(
    names: Sequence[str], axes: Sequence[Sequence[str]], *, any_prefix: bool = False
) -> list[str]:
    """A name for each axis, up to the first that has none. An axis lists its usual names."""
    found, before = [], "(?:.* )?" if any_prefix else _BEFORE_AXIS
    for usual in axes:
        stem = "|".join(re.escape(words_of(name)) for name in usual)
        pattern = re.compile(f"{before}(?:{stem}){_AFTER_AXIS}")
        if not (matches := [name for name in names if is_like(name, pattern)]):
            break
        found.append(matches[0])
    return found
