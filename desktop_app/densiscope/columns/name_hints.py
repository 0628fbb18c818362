"""What a column's name suggests about it. This is the only place where names are interpreted.

A name is only a hint. Names are matched loosely, and callers weigh a match with the values.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple


def _word(alternatives: str) -> re.Pattern[str]:
    """A pattern for names that have one of these words anywhere, in the singular or the plural."""
    return re.compile(rf"(.* )?({alternatives})s?\d*( .*)?")


def _last_word(alternatives: str) -> re.Pattern[str]:
    """A pattern for names that end in one of these words, perhaps with a number after it."""
    return re.compile(rf"(.* )?({alternatives})( ?\d+)?")


# These patterns match a name's words, as `words_of` gives them.
_WORD_IN_ID = (  # Ordinary words that end in "id", unlike userid, trackid or photoid.
    r"\w*(?:paid|(?:medic|first|financial|student)aid|acid|humid|valid|solid|lipid|liquid|fluid"
    r"|grid|hybrid|madrid|(?:chlo|fluo|glyce)rid|rapid|covid|vivid|pyramid|orchid|turbid|morbid"
    r"|(?:max|min|open|best|high|low|last)bid|(?:[rl]|en|in|[pm]s|ph|pi|av)oid)"
)
ID = re.compile(
    _last_word(
        r"(id|uuid|guid|key|code|ref|geoid|\w*zip|zipcode|postcode|fips|phone|isbn|sku|ssn|imei)s?"
        rf"|(?!{_WORD_IN_ID}(?![a-z]))(\w{{3,}}id|\w{{4,}}(key|code))s?|[fgo]id"
    ).pattern
    + r"|(.* )?cd"  # With a number, as in CD4, it is a marker on cells.
    + r"|(.* )?(\w*phone|tel|fax|mobile|id) ?(no|nr|num|number)|(.* )?(telephone|telefon|fax)"
    + r"|id .*|idx|index|#|(row|record|case|serial) ?(no|num|number|names?|index)|unnamed 0"
    + r"|(index )?level \d|.*(编号|序号|邮编|电话|代码|编码|id)(?<![a-z]id)"
)
# Under these nouns whole numbers are ids. Under their plurals they would be counts.
THING_NUMBERED = re.compile(
    r"(customer|client|user|account|member|patient|subject|participant|store|shop|branch|station"
    r"|zone|ward|tract|district|precinct|beat|invoice|device|sensor)( ?(no|nr|num|number|#))?"
    r"|(order|ticket|receipt|transaction|item|product|part|policy|claim|permit|incident|report"
    r"|flight|route|trip|vehicle|employee|card|batch|lot|house)( ?line)? ?(no|nr|num|number|#)"
    r"|(kunden|auftrags|bestell|rechnungs|artikel|konto|haus|lfd) ?(nr|nummer)"
)
ID_IF_ISSUED = re.compile(
    rf"(?!(.* )?{_WORD_IN_ID}s?$).*(no|nr|num|nbr|number|nummer|index|idx|ids?|#|号|码)( ?\d+)?"
)
CLASS = re.compile(
    r"((true|ground truth|actual|gt) )?(class|label|target|species|category|group|cluster|truth"
    r"|variety)(e?s)?( ?(label|id|name)s?)?|.* labels?|gt|y true|类别|分类|类|标签|类标号?"
)
RESULT = re.compile(r"(cluster|role)( \d+)?")
NAMES = (
    re.compile(r"names?|nom|nome|nombre|naam|nazwa|名称|姓名|名字"),
    re.compile(r".*names?|.*名称"),
    re.compile(r"(title|word|text|term|string|sequence|place|description)s?"),
)
UNNAMED = re.compile(r"column \d+|v\d+|\d+")
VECTOR = re.compile(r".*(vec|emb|feat|encod|repr).*|.*向量")
_DATE_WORDS, _CLOCK_WORDS = r"date|day|dt|datum|fecha|日期", r"time|tm|clock|zeit|heure|hora|时间"
DATE = re.compile(rf".*({_DATE_WORDS}|ymd|yyyymmdd).*")
TIMESTAMP = re.compile(r".*(time ?stamp|date ?time|unix|epoch|时间戳).*")
TIME = re.compile(
    _word(r"\w*time\w*|\w*date|ts|t|utc|when|created|updated|modified|start|end|seen").pattern
    + r"|.* (at|on)|.*时间"
)
PLAIN_DATE = re.compile(r"(?!.* to date$)(.* )?(date|datum|fecha|datetime)|date (of )?\w+|.*日期")
CLOCK = re.compile(rf".*({_CLOCK_WORDS}).*")
HOUR = _word(r"hour(?!s)|hr(?!s)")
LENGTH_OF_TIME = _word(r"duration|elapsed|lap|total|net|chip|wait|waiting|travel|response|spent")
# Beside a word for time, as in `lifetime_revenue` or `end_balance`, these make it a quantity.
QUANTITY = _word(
    r"(life|run|up|down|over|cpu) ?time|duration|elapsed|total|balance|revenue|sales|value|amount"
    r"|price|cost|budget|cap|count|size|bytes|population|view"
)
DATE_LAST = _last_word(r"date|at|ts|(view|sales?|price) time")
TIME_STEP = _word(r"t|time|frame|year|month|day")
PLACE = re.compile(
    r"(.* )?(location|geo\w*|gps|coord\w*|lat\w*|lon\w*|lng\w*)( .*)?|.*(坐标|经纬度|位置)"
)
LONGITUDE_FIRST = re.compile(r".*(lon|lng).*lat.*|.*经纬度")

_ERROR_WORD = r"(?:e|err|error|errors|unc|uncertainty|sigma|std|stdev|stderr|sd|se)"
_ERROR = re.compile(rf"{_ERROR_WORD} (.+)|(.+) {_ERROR_WORD}|(.+?)(?:err|error|误差)|err(.+)")
_BARE_ERROR = re.compile(r"err|error|uncertainty( [xyz]+)?|误差")
_NEGATIVE_HEMISPHERE = re.compile(
    r"(?:[°( _]|deg(?:rees)?[ _]?)(?:S|W|[sS]outh|[wW]est)[)\]]?$|南纬|西经"
)
_LENGTH_UNIT = r"[kcmuµμn]?m|ft|feet|met(?:er|re)s?|microns?"
_POSITION_WORD = (
    r"pos(?:ition)?s?|coord[a-z]*|cent(?:roid|er|re)s?|loc(?:ation)?s?|points?|geo(?:m[a-z]*)?|utm|gps"
    r"|坐标"
)
_COORDINATE_WORDS = re.compile(rf"(?:(?:{_POSITION_WORD}|{_LENGTH_UNIT}|px|pix(?:el)?s?) ?)*")
_SKY_WORDS = re.compile(
    r"(?:(?:j?\d{4}|icrs|fk5|d|deg|degrees?|h|hrs?|hours?|[hd]ms|obj|mean|ctr|cen[a-z]*) ?)*"
)
# Beside one of these words, lat and long are lateral and longitudinal, or only part of a position.
_NO_POSITION = re.compile(
    r"\b(acc\w*|g|force|vel\w*|speed|jerk|slip|ms|dist\w*|offset|diff|delta|min|minutes|sec"
    rf"|seconds|ref|dir|{_ERROR_WORD})\b(?<!\be)"
)


class _Axis(NamedTuple):
    """The spellings of a coordinate. A `full` spelling is sure wherever it stands in a name.

    A `short` spelling counts as a word of its own, or at the start or the end of a word.
    """

    full: str
    short: str


class _Mention(NamedTuple):
    """A column whose name mentions an axis, with the rest of the name."""

    name: str
    rest: str
    is_full: bool
    is_glued: bool


_NEVER = "(?!)"
_WGS84 = r"(?:(?:gcs ?)?wgs ?(?:84)?|(?:epsg ?)?4326)"
_LONGITUDE = _Axis(
    r"long[dt]?[ia]?t[ti]?ud(?:e|ine)?s?(?!al|inal)|l(?:ä|ae)ngengrad|долгота|经度|經度|経度|경도"
    rf"|^x ?{_WGS84}$|^{_WGS84} ?x$",
    r"(?:long|lon|lng)s?",
)
_LATITUDE = _Axis(
    r"latt?[ia]tt?ud(?:e|ine)?s?|breitengrad|широта|纬度|緯度|위도"
    rf"|^y ?{_WGS84}$|^{_WGS84} ?y$",
    r"lats?",
)
_PLANES = (
    (_Axis("横坐标", "xs?"), _Axis("纵坐标", "ys?"), _Axis(_NEVER, "zs?")),
    (_Axis(r"eastings?|rechtswert", _NEVER), _Axis(r"northings?|hochwert", _NEVER)),
)
_EQUINOX = r"(?=(?:win)? ?(?:j2000|b1950|icrs)$)"
_SKY = (
    _Axis(rf"right ?ascension|赤经|^alpha{_EQUINOX}", "ra"),
    _Axis(rf"declination|赤纬|^delta{_EQUINOX}", "decl?|de"),
)


@lru_cache(maxsize=20_000)
def words_of(name: str) -> str:
    """The name's words in lower case, without a unit: "PositionX [nm]" becomes "position x"."""
    name = re.sub(r"(?<=\S)\s*[\[(].*[\])]$", "", unicodedata.normalize("NFKC", name))
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", name.lower()))


def folded(name: str) -> str:
    """Return the name with case, padding and Unicode form normalised, for comparing names."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def is_like(name: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch(words_of(name)))


def unit_in(name: str) -> str:
    """What may be the unit in a name: "nm" for "x [nm]", `x_nm` or `xnm`, and "year" for `Year`."""
    if found := re.search(r"[\[(]\s*(\w+)\s*[\])]$", name):
        return found[1]
    words = words_of(name)
    if found := re.fullmatch(
        rf"(?:{_POSITION_WORD})? ?[xyz] ?(?:{_POSITION_WORD})? ?({_LENGTH_UNIT})", words
    ):
        return found[1]
    found = re.fullmatch(r"(?:t|time|timestamp|elapsed) ?([nmuµμ]?s|sec|seconds)|(year|day)", words)
    return found[1] or found[2] if found else ""


def error_columns(names: Sequence[str]) -> set[str]:
    """The names such as `ra_error` that go with another column's, and any plain `error`."""
    present = set(map(words_of, names))
    return {
        name
        for name in names
        if is_like(name, _BARE_ERROR)
        or ((found := _ERROR.fullmatch(words_of(name))) and present.intersection(found.groups()))
    }


def _mentions(names: Iterable[str], axis: _Axis) -> Iterator[_Mention]:
    """Yield each mention of the axis in the names."""
    short = f"(?:{axis.short})"
    patterns = (
        axis.full,
        rf"(?<![a-z]){short}(?![a-z])",
        rf"(?<![a-z]){short}",
        rf"{short}(?![a-z])",
    )
    anywhere = re.compile(f"{axis.full}|{axis.short}")
    for name in names:
        if not anywhere.search(words := words_of(name)):
            continue
        for rank, pattern in enumerate(patterns):
            found = list(re.finditer(pattern, words))
            for each in found:
                rest = " ".join(f"{words[: each.start()]} {words[each.end() :]}".split())
                yield _Mention(name, rest, rank == 0, rank > 1)
            if found and rank < 2:
                break


def _pairs(names: Sequence[str], first: _Axis, second: _Axis) -> list[tuple[_Mention, _Mention]]:
    """The names that differ only in which of two axes they mention, plainest first."""

    def key(mention: _Mention) -> str:
        hemisphere = r"(^| |(?<=deg))([nsew]|north|south|east|west)$"
        return re.sub(hemisphere if first is _LONGITUDE else _NEVER, "", mention.rest).replace(
            " ", ""
        )

    partners: dict[str, list[_Mention]] = {}
    for mention in _mentions(names, second):
        partners.setdefault(key(mention), []).append(mention)
    found = []
    for mention in _mentions(names, first):
        if others := [each for each in partners.get(key(mention), []) if each.name != mention.name]:
            partners[key(mention)].remove(others[0])
            found.append((mention, others[0]))
    return sorted(found, key=lambda pair: (pair[0].is_glued, bool(key(pair[0]))))


def named_as_axis(names: Iterable[str], axis: str) -> list[str]:
    """The names that plainly mention "longitude", "latitude", "ra", "dec", "x" or "y"."""
    axes = {"longitude": _LONGITUDE, "latitude": _LATITUDE, "ra": _SKY[0], "dec": _SKY[1]}
    axes |= {"x": _PLANES[0][0], "y": _PLANES[0][1]}
    return list({each.name: None for each in _mentions(names, axes[axis]) if not each.is_glued})


def map_pairs(names: Iterable[str], *, glued: bool = True) -> list[tuple[str, str]]:
    """Each longitude with its latitude, such as `pickup_lon` and `pickup_lat`, plainest first.

    With `glued`, the less certain pairs such as `startlng` and `startlat` are included.
    """
    names = list(names)
    pairs = _pairs(names, _LONGITUDE, _LATITUDE)
    if not pairs:  # Full spellings belong together whatever else the two names say.
        full = [
            [m for m in _mentions(names, axis) if m.is_full] for axis in (_LONGITUDE, _LATITUDE)
        ]
        pairs = [(x, y) for x, y in product(*full) if len(full[0]) == len(full[1]) == 1]
    return [
        (x.name, y.name)
        for x, y in pairs
        if x.name != y.name and (glued or not x.is_glued)
        if not (_NO_POSITION.search(x.rest) or _NO_POSITION.search(y.rest))
    ]


def plane_axes(names: Sequence[str]) -> list[str]:
    """The columns named like x, y and perhaps z, or like easting and northing. It may be empty.

    Names such as `acc_x` do not count: the rest of the name must speak of a position or a length.
    """
    for across, up, *height in _PLANES:
        for x, y in _pairs(names, across, up):
            speaks_of_position = not x.is_glued and re.search(rf"\b({_POSITION_WORD})\b", x.rest)
            is_position = x.is_full or speaks_of_position or _COORDINATE_WORDS.fullmatch(x.rest)
            if is_position and not _NO_POSITION.search(x.rest):
                heights = (z for axis in height for z in _mentions(names, axis))
                alike = [
                    z.name
                    for z in heights
                    if _COORDINATE_WORDS.fullmatch(z.rest) or z.rest == x.rest
                ]
                return [x.name, y.name, *alike[:1]]
    mixed = [_plain_mentions(names, axis, _COORDINATE_WORDS)[:1] for axis in _PLANES[0]]
    return [name for found in mixed for name in found] if all(mixed[:2]) else []


def _plain_mentions(names: Sequence[str], axis: _Axis, allowed: re.Pattern[str]) -> list[str]:
    """The names that have nothing beside the axis but `allowed` words."""
    return [each.name for each in _mentions(names, axis) if allowed.fullmatch(each.rest)]


def sky_axes(names: Sequence[str]) -> list[str]:
    """The columns named like right ascension and declination, or none."""
    for ra, dec in _pairs(names, *_SKY):
        is_motion = re.search(r"\b(pm|mu)", ra.rest) or _NO_POSITION.search(ra.rest)
        if _SKY_WORDS.fullmatch(ra.rest) or not (ra.is_glued or is_motion):
            return [ra.name, dec.name]
    plain = [_plain_mentions(names, axis, _SKY_WORDS) for axis in _SKY]
    return [plain[0][0], plain[1][0]] if all(plain) else []


def is_in_hours(name: str) -> bool:
    """Whether the name of a right ascension says that it is in hours."""
    return bool(re.search(r"(?i)(?:^ra|[^a-z])(h|hrs?|hours?)[\])]?$", name))


def stem_of_time(name: str) -> str:
    """A name without its word for a date or a time: "start" for `start_date` and `StartTime`."""
    return re.sub(
        rf"{_DATE_WORDS}|{_CLOCK_WORDS}|hour|\bhr\b|\b(of|utc|gmt|local)\b| ", "", words_of(name)
    )


def counts_southwards_or_westwards(name: str) -> bool:
    """Whether the name says that its values count south or west, as "Longitude (°W)" does."""
    return bool(_NEGATIVE_HEMISPHERE.search(name))


def steps_per_degree(name: str) -> int:
    """The scale of integer degrees: 10,000,000 for a name such as `latitudeE7`, or else 1."""
    found = re.search(r"e([5-7])$", words_of(name))
    return int(10 ** int(found[1])) if found else 1


def minutes_and_seconds(name: str, names: Sequence[str]) -> list[str]:
    """For a column such as `lat_deg`, the columns such as `lat_min` and `lat_sec` that exist."""
    stem = re.sub(r" (d|deg|degrees)$", "", words_of(name))
    if stem == words_of(name):
        return []
    parts = ("m", "min", "minutes"), ("s", "sec", "seconds")
    return find_named(names, [[f"{stem} {word}" for word in words] for words in parts])


def find_named(
    names: Sequence[str], wanted: Sequence[Sequence[str]], *, any_prefix: bool = False
) -> list[str]:
    """Return a column for each entry of `wanted`, stopping at the first entry with no match.

    Each entry lists the usual names of one column. A name may have a unit or a word such as
    "position" added. With `any_prefix`, it may begin with any words.
    """
    found, extra = [], rf"(?:{_POSITION_WORD}|{_LENGTH_UNIT}|px|dd|deg|degrees|decimal)"
    before = "(?:.* )?" if any_prefix else f"(?:{extra} ?)?"
    for usual in wanted:
        spellings = "|".join(re.escape(words_of(each)) for each in usual)
        pattern = re.compile(f"{before}(?:{spellings})(?: ?{extra})?")
        if not (matches := [name for name in names if is_like(name, pattern)]):
            break
        found.append(matches[0])
    return found
