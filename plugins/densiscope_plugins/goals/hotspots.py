"""The goal of hotspots: small dense places, ranked.

The radius comes from the size of the area and the spacing of its places, whatever the groups and
times. MinPts is then the least that chance would not give, and that keeps the hotspots few and
small.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from densiscope.api import (
    Floats,
    Goal,
    InputError,
    Inquiry,
    Ints,
    Kind,
    Parameter,
    Plan,
    Role,
    hookimpl,
)
from densiscope_plugins.goals._places import (
    Places,
    distinct_points,
    is_on_earth,
    places_in,
    required_places,
    round_number,
    typical_distance_from_centre,
    typical_spacing,
    words_in,
)

# The radius. An area's size is its rows' typical distance from their centre.
_NEIGHBOUR_FOR_SPACING = 10
_USUAL_AREA_IN_RADII, _COUNTRY_IN_RADII = 70, 40
_SMALLEST_AREA_IN_RADII, _LARGEST_MAP_IN_RADII = 10, 400
_JUNCTION_METRES, _BLOCK_METRES, _CITY_METRES = 25, 150, 30_000
_WIDER_TRIES, _ENOUGH_HOTSPOTS = 3, 10

# MinPts.
_FEWEST_ROWS, _FEWEST_ROWS_WHEN_SPLIT = 5, 3
_FALSE_HOTSPOTS = 0.1  # How many rows, at most, are expected to become core points by chance.
_CELL_IN_RADII, _ROWS_TO_HALVE_A_CELL = 8, 12
_MOST_HOTSPOTS = 120
_WIDEST_IN_RADII = 10
# Hotspots are clear-cut if these shares of them and of their rows outlast a doubling of MinPts.
_LASTING_HOTSPOTS, _LASTING_ROWS = 0.85, 0.95
_WIDEST_CLEAR_CUT = 2 / 3  # As a share of the area's size.

_FEWEST_EVENTS, _FEWEST_UNDATED = 100, 500
_GPX_LINES = {"track_fid", "route_fid"}  # Their points trace a line, and are no events.
_DAY = 86_400
_ROUND_SECONDS = (1, 10, 60, 600, 3600, 6 * 3600, _DAY, 7 * _DAY, 30 * _DAY, 365 * _DAY)

_HARM = r"casualt|victim|injur|wounded|hurt|fatalit|deaths?\b|dead\b|killed|伤亡|死亡|受伤"
_AMOUNT = r"damage|\bloss|\bcost|acres|hectares|burn(ed|t)|^(count|quantity)$|\bamount\b"
_STRENGTH = r"^mag(nitude)?$|震级"
_NO_QUANTITY = r"\b(age|sex|class|type|code|id|ref\w*|severity|race|rate|year|per|percent)\b"
_MOST_MEASURES = 3


@dataclass(frozen=True)
class _Outcome:
    """What one radius and MinPts give. `widest` is the diagonal of the largest hotspot's box."""

    count: int
    rows: int
    widest: float


class _Search:
    """Tries radii and values of MinPts on the usable rows, under the user's groups and time."""

    def __init__(self, inquiry: Inquiry, places: Places) -> None:
        self._inquiry, self._places = inquiry, places
        points, self._is_usable = places.read(inquiry)
        self._points = points[self._is_usable]
        if not len(self._points):
            raise InputError("No row has a position and meets the filter.")
        self._area_size = typical_distance_from_centre(self._points)
        self.settings: dict[str, Any] = {"algorithm": "dbscan", **places.settings}
        self._share_in_reach = self._largest_group_share() * self._period_share()
        self._row_weight = 1.0
        if name := inquiry.given.get("weights"):
            weights = inquiry.numbers(name)[self._is_usable]
            self._row_weight = float(weights[weights > 0].mean()) if (weights > 0).any() else 1.0
        self.outcome, self.beyond_chance = cache(self._outcome), cache(self._beyond_chance)

    def _largest_group_share(self) -> float:
        if not (name := self._inquiry.given.get("by")):
            return 1.0
        groups = self._inquiry.groups(name)[self._is_usable]
        sizes = np.bincount(groups[np.isfinite(groups)].astype(np.intp), minlength=1)
        return float(sizes.max() / len(groups))

    def _period_share(self) -> float:
        """Return the share of the time span that is in reach. Chooses a reach if none is given."""
        inquiry = self._inquiry
        if not (name := inquiry.given.get("time")):
            return 1.0
        times = inquiry.times(name)[self._is_usable]
        times = times[np.isfinite(times)]
        span = float(np.ptp(np.quantile(times, [0.01, 0.99]))) if len(times) else 0.0
        unit, reach = inquiry.table.columns[name].unit, inquiry.given.get("time_eps")
        if reach is None:
            wanted = span / 10 or 1.0
            nearest = min(_ROUND_SECONDS, key=lambda each: abs(np.log(each / wanted)))
            self.settings["time_eps"] = reach = nearest if unit == "s" else round_number(wanted)
        elif isinstance(reach, str):
            is_zero = re.fullmatch(r"[0. ]+[^\d]*", reach)
            reach = 0 if is_zero else inquiry.in_unit("time_eps", reach, unit)
        # Dates without a time of day are in reach of each other even when the reach is zero.
        step = 1 / max(len(np.unique(times)), 1)
        return min(2 * reach / span + step, 1.0) if span else 1.0

    def radii(self) -> list[float]:
        """Return the usual radius, and then wider ones that are still small beside the area."""
        usual = self._usual_radius()
        wider = (round_number(usual * 2**step) for step in range(1, 1 + _WIDER_TRIES))
        return [usual, *(r for r in wider if r * _SMALLEST_AREA_IN_RADII <= self._area_size)]

    def clear_cut_radius(self, radii: list[float]) -> float | None:
        """Return the least radius at which the hotspots are distinct places, if there is one."""
        for radius in radii:
            if self._is_clear_cut(radius, least := self.beyond_chance(radius)):
                return radius
            if self.outcome(radius, least).widest > _WIDEST_CLEAR_CUT * self._area_size:
                break
        return None

    def _usual_radius(self) -> float:
        """Return a radius that takes in a few neighbouring places, and is small beside the area."""
        distinct = distinct_points(self._points)  # Rows piled at one address count once here.
        if len(distinct) == 1:
            return self._places.length_of(self._inquiry, _JUNCTION_METRES) or 1.0
        self._area_size = self._area_size or typical_distance_from_centre(distinct)
        spacing = typical_spacing(distinct, _NEIGHBOUR_FOR_SPACING)
        metre = self._places.length_of(self._inquiry, 1)
        radius = min(spacing, self._area_size / _USUAL_AREA_IN_RADII)
        if metre and (self._places.is_map or is_on_earth(self._inquiry.table)):
            if self._area_size < _CITY_METRES * metre:
                radius = min(radius, _BLOCK_METRES * metre)
            else:
                radius = min(spacing, self._area_size / _COUNTRY_IN_RADII)
            junction = min(_JUNCTION_METRES * metre, self._area_size / _SMALLEST_AREA_IN_RADII)
            radius = max(radius, junction, self._area_size / _LARGEST_MAP_IN_RADII)
        return round_number(radius)

    def _beyond_chance(self, radius: float) -> int:
        """Return the least MinPts that rows scattered at the usual density would hardly reach."""
        from scipy.special import pdtrc

        plane = self._plane
        # A cell larger than the area would spread the rows over ground that has none.
        side = max(min(_CELL_IN_RADII * radius, self._area_size or np.inf), 2 * radius)
        expected = _usual_density(plane, side, radius) * np.pi * radius**2 * self._share_in_reach
        fewest = _FEWEST_ROWS if self._share_in_reach == 1 else _FEWEST_ROWS_WHEN_SPLIT
        counts = np.arange(fewest, int(2 * expected) + 100)
        # A core point counts itself, so it needs more than `count - 2` other rows.
        is_rare = len(plane) * pdtrc(counts - 2, expected) < _FALSE_HOTSPOTS
        return max(round(int(counts[is_rare.argmax()]) * self._row_weight), 1)

    @cached_property
    def _plane(self) -> Floats:
        """The points in a plane. A map is projected so that areas stay true."""
        if not self._places.is_map:
            return self._points[:, :2]
        x, y, z = self._points.T
        middle = np.arctan2(np.median(y), np.median(x))
        east = (np.arctan2(y, x) - middle + np.pi) % (2 * np.pi) - np.pi
        width = np.hypot(x, y)
        return np.column_stack([east * width, np.arctan2(z, width) * np.hypot(width, z)])

    def _outcome(self, radius: float, min_samples: int) -> _Outcome:
        import polars as pl

        attempt = self._inquiry.attempt(**self.settings, eps=radius, min_samples=min_samples)
        labels: Ints = attempt.result.labels[self._is_usable]
        if not (is_member := labels >= 0).any():
            return _Outcome(0, 0, 0.0)
        members = pl.DataFrame(self._points[is_member], orient="row")
        boxes = members.group_by(pl.Series("label", labels[is_member])).agg(
            pl.all().max() - pl.all().min()
        )
        widths = np.linalg.norm(boxes.drop("label").to_numpy(), axis=1)
        return _Outcome(len(widths), len(members), float(widths.max()))

    def fitting_min_samples(self, radius: float) -> int:
        """Return the least round MinPts that gives hotspots which are few and small."""
        least = self.beyond_chance(radius)

        def are_few_and_small(min_samples: int) -> bool:
            outcome = self.outcome(radius, min_samples)
            return outcome.count <= _MOST_HOTSPOTS and outcome.widest <= _WIDEST_IN_RADII * radius

        if are_few_and_small(least) or self._is_clear_cut(radius, least):
            return least
        ladder = [least, *_round_counts(least, len(self._points) * self._row_weight)]
        place = min(bisect_left(ladder, True, lo=1, key=are_few_and_small), len(ladder) - 1)
        # Shrinking the widest hotspot is not worth the loss of nearly all the others.
        counts = {}
        for min_samples in ladder[place::-1]:
            counts[min_samples] = self.outcome(radius, min_samples).count
            if counts[min_samples] >= _ENOUGH_HOTSPOTS:
                break
        return max(counts, key=counts.__getitem__)

    def _is_clear_cut(self, radius: float, min_samples: int) -> bool:
        """Whether the hotspots stand so far above the background that all should be kept."""
        loose = self.outcome(radius, min_samples)
        if not loose.count or loose.widest > _WIDEST_CLEAR_CUT * self._area_size:
            return False
        strict = self.outcome(radius, 2 * min_samples)
        return (
            _LASTING_HOTSPOTS < strict.count / loose.count < 1 / _LASTING_HOTSPOTS
            and strict.rows > _LASTING_ROWS * loose.rows
        )


def _usual_density(plane: Floats, side: float, least_side: float) -> float:
    """Return the rows for each unit of area in a usual cell of a grid, among the cells with rows.

    Cells at the edge of the area are only partly filled, and a coarse grid has few other cells. So
    finer grids are tried too, while their cells hold enough rows to count reliably and the rows
    spread into the new cells, as a pile at one address does not.
    """
    import polars as pl

    density, filled = 0.0, 0
    while side >= least_side:
        cells = pl.DataFrame(np.floor(plane / side), orient="row")
        counts = cells.group_by(cells.columns).len()["len"].to_numpy()
        if len(counts) < 1.5 * filled:
            break
        usual = float(np.quantile(counts, 0.6))
        density, filled = max(density, usual / side**2), len(counts)
        if usual < _ROWS_TO_HALVE_A_CELL:
            break
        side /= 2
    return density


def _round_counts(above: int, most: float) -> Iterator[int]:
    count = above
    while count < most:
        count = max(int(round_number(count * 1.25)), count + 1)
        yield count


def _measures(inquiry: Inquiry) -> tuple[dict[str, str], str]:
    """Return measures of the columns that count harm or size, and the name of one to rank by."""
    table, harms, others = inquiry.table, dict[str, str](), dict[str, str]()
    for name, column in table.columns.items():
        words = words_in(name)
        is_quantity = column.kind is Kind.NUMBER and column.role is Role.FEATURE
        if not is_quantity or re.search(_NO_QUANTITY, words):
            continue
        title = re.sub(r"^(total )?((number|num|no) (of )?)?", "", words)
        if re.search(_STRENGTH, words):
            others[f"largest {title}"] = f"max({inquiry.quoted(name)})"
        elif re.search(f"{_HARM}|{_AMOUNT}", words):
            values = inquiry.numbers(name)
            if (values > 0).any() and not (values < 0).any():  # Negative numbers would be codes.
                found = harms if re.search(_HARM, words) else others
                found[f"total {title}"] = f"sum({inquiry.quoted(name)})"
    # The widest count of harm comes first: all the injured, rather than the cyclists killed.
    ordered = sorted(harms, key=lambda title: (_harm_order(title), len(title)))
    measures = {title: harms[title] for title in ordered} | others
    return dict(list(measures.items())[:_MOST_MEASURES]), ordered[0] if ordered else ""


def _harm_order(title: str) -> int:
    return next(place for place, word in enumerate(_HARM.split("|")) if re.search(word, title))


def plan(inquiry: Inquiry, width: str | None, min_rows: int | None) -> Plan:
    places = required_places(inquiry, "Hotspots")
    search, given = _Search(inquiry, places), inquiry.given
    if "eps" in given:
        radii = [inquiry.in_unit("eps", str(given["eps"]), places.unit)]
    elif width:
        radii = [inquiry.in_unit("width", width, places.unit) / 2]
    else:
        radii = search.radii()
    measures, harm = _measures(inquiry)
    settings = search.settings | {"measures": measures, "rank_by": "size"}
    if harm:
        settings["rank_by"] = inquiry.quoted(harm)
    if given.get("count"):  # The search for that many clusters must be free to choose eps.
        return Plan(settings | {"min_samples": min_rows or search.beyond_chance(radii[0])})
    if given.get("algorithm", "dbscan") != "dbscan":
        min_samples = min_rows or search.beyond_chance(radii[0])
        return Plan(settings | {"eps": radii[0], "min_samples": min_samples})
    if len(radii) > 1 and (clear_cut := search.clear_cut_radius(radii)):
        radii = [clear_cut]
    elif given.get("by") or given.get("time"):  # These refine the places, and must not widen them.
        radii = radii[:1]
    tried = []
    for radius in radii:
        min_samples = int(
            given.get("min_samples") or min_rows or search.fitting_min_samples(radius)
        )
        count = search.outcome(radius, min_samples).count
        tried.append((count, {"eps": radius, "min_samples": min_samples}))
        if count >= _ENOUGH_HOTSPOTS:
            break
    count, density = max(tried, key=lambda each: each[0])
    in_use = {"width": (2 * density["eps"], places.unit), "min_rows": (density["min_samples"], "")}
    return Plan(settings | density, "" if count else "none", in_use=in_use)


def suits(inquiry: Inquiry) -> float:
    table = inquiry.table
    if not places_in(inquiry) or not table.position:
        return 0
    if not is_on_earth(table) or table.columns.keys() & _GPX_LINES:
        return 0.3
    is_dated = any(column.kind is Kind.DATETIME for column in table.columns.values())
    placed = table.numbers[table.position.x].count()
    is_likely = placed >= (_FEWEST_EVENTS if is_dated else _FEWEST_UNDATED)
    return 0.75 if is_likely and 2 * placed > len(table) else 0.4


@hookimpl
def densiscope_goals() -> list[Goal]:
    return [
        Goal(
            "hotspots",
            plan,
            label="Hotspots",
            description="Small areas where many rows are concentrated, in ranked order.",
            suits=suits,
            cluster_noun="hotspot",
            parameters=(
                Parameter(
                    "width",
                    str,
                    label="Width",
                    help="The width of the area in which rows are counted, such as 100m or 50km. "
                    "Hotspots that touch are joined.",
                ),
                Parameter(
                    "min_rows",
                    int,
                    label="Minimum rows",
                    help="How many rows an area of that width needs to count as a hotspot.",
                    minimum=1,
                    maximum=2**31 - 1,
                ),
            ),
            notes={"none": "No place stands out. Raise Width, or lower Minimum rows."},
            view={"outlines": True, "colour_by": "measure:rank"},
        )
    ]
