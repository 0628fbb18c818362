"""The goal of segments: a few kinds of row, with every row placed.

Where gaps in density part the rows into usable segments, those are taken. Otherwise k-means cuts
them, and the count is the one with the best silhouette among those that give usable sizes. Given a
count, plain measurements are parted by a Gaussian mixture, since their kinds are seldom round.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np

from densiscope.api import (
    EPS,
    MIN_SAMPLES,
    NOISE,
    Floats,
    Goal,
    InputError,
    Inquiry,
    Ints,
    Kind,
    Parameter,
    Plan,
    Role,
    Table,
    hookimpl,
)
from densiscope_plugins.algorithms._neighbour_graph import cohesion, nearest_others
from densiscope_plugins.goals._places import words_in
from densiscope_plugins.goals._traits import (
    codes_of,
    is_number,
    is_tally,
    outcomes,
    possible_traits,
    traits,
    without_repeated_sums,
    without_repeats,
)

_COUNTS = range(3, 9)
_LEAST_SHARE, _MOST_SHARE = 0.02, 0.6
_ROWS_A_SEGMENT = 10  # On average. Fewer rows make no kind.
_FEWEST_IN_A_SEGMENT = 5  # In a small table, 2% is a row or two.
_MOST_NOISE = 0.15
_COPY = 0.9  # With this adjusted Rand index, the segments only repeat a column.
_MOST_COPIES_DROPPED = 3
_BAND, _VALLEY = 0.15, 0.2  # See `_has_gaps`.

_MOST_TRIED, _MOST_JUDGED = 10_000, 1500
_MOST_FOR_DENSITY = 50_000
_MOST_MEASURES, _MOST_COLUMNS_READ = 3, 200
_FEWEST_ROWS, _FEWEST_LIKELY_ROWS = 10, 50
_TRAITS_OF_A_RECORD = range(5, 61)  # Fewer show their groups in a plot. More are pixels or genes.

_PERSON = re.compile(
    r"\b(cust(omer)?|client|member|subscriber|shopper|donor|household|employee|respondent|"
    r"card ?holder|user|account) ?(id|no|nr|num|number|key|code)\b|^(customer|client)$|客户|会员"
)
_OF_CUSTOMERS = re.compile(r"\b(churn\w*|attrition|tenure|recency)\b")
_NAMING_COLUMNS = ("columns", "by", "weights", "measures", "rank_by", "keep")
"""Settings that the user meant for the table as it is, and that a summary would break."""


class _Cut(NamedTuple):
    """One result of k-means. `excess` is how far its sizes are beyond the limits, as a share."""

    settings: Mapping[str, Any]
    labels: Ints
    excess: float
    score: float


def _sample(inquiry: Inquiry, most: int) -> Inquiry:
    """Return up to `most` of the rows that meet the filter, whatever the order of the rows."""
    table, given = inquiry.table, inquiry.given
    # With `per`, the filter has been applied to the rows that were summarised.
    rows = np.flatnonzero(inquiry.rows_where("" if given.get("per") else given.get("where", "")))
    if names := possible_traits(table)[:_MOST_COLUMNS_READ]:
        rows = rows[np.argsort(table.cells[names].hash_rows().to_numpy()[rows])]
    return inquiry.part(rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)])


def _excess(labels: Ints) -> float:
    shares = np.bincount(labels[labels >= 0], minlength=1) / max((labels >= 0).sum(), 1)
    least = max(_LEAST_SHARE, min(_FEWEST_IN_A_SEGMENT / len(labels), 0.5 / len(shares)))
    return float(max(shares.max() - _MOST_SHARE, 0) + max(least - shares.min(), 0))


def _copied_column(inquiry: Inquiry, columns: list[str], labels: Ints) -> str | None:
    """Return a column whose few values are nearly the same as the segments, if there is one."""
    from sklearn.metrics import adjusted_rand_score

    step = 1 + len(labels) // _MOST_JUDGED
    for name in columns:
        codes = codes_of(inquiry, name)
        if codes is not None and adjusted_rand_score(codes[::step], labels[::step]) > _COPY:
            return name
    return None


def _has_gaps(points: Floats, labels: Ints) -> bool:
    """Whether, for every two segments, far fewer rows lie midway than at either centre."""
    members = [points[labels == label] for label in np.unique(labels[labels >= 0])]
    for first, second in combinations(members, 2):
        start = first.mean(axis=0)
        line = second.mean(axis=0) - start
        along = (np.vstack([first, second]) - start) @ line / (line @ line or 1)
        near, midway, far = (np.sum(np.abs(along - at) < _BAND) for at in (0, 0.5, 1))
        if midway >= _VALLEY * min(near, far):
            return False
    return True


def _best_cut(sample: Inquiry, settings: Mapping[str, Any], count: int | None) -> _Cut:
    from sklearn.metrics import pairwise_distances, silhouette_score

    points = sample.points(**settings)
    judged = np.flatnonzero(np.isfinite(points).all(axis=1))
    judged = judged[:: 1 + len(judged) // _MOST_JUDGED]
    distances, cuts = pairwise_distances(points[judged]), []
    supported = [each for each in _COUNTS if each * _ROWS_A_SEGMENT <= len(judged)]
    for wanted in [count] if count else supported or _COUNTS[:1]:
        # The user's own `count` covers all the groups together, and finds the centres itself.
        tried = dict(settings) if sample.given.get("count") else {**settings, "n_clusters": wanted}
        labels, score = sample.attempt(**tried).result.labels, -1.0
        if 1 < len(np.unique(labels[judged])) < len(judged):
            score = silhouette_score(distances, labels[judged], metric="precomputed")
        excess = 0 if sample.given.get("by") else _excess(labels)
        cuts.append(_Cut(tried, labels, excess, score))
    return min(cuts, key=lambda cut: (cut.excess, -cut.score))


def _plan_of(settings: Mapping[str, Any], note: str, count: int) -> Plan:
    return Plan(settings, note, in_use={"segments": (int(count), "")})


def _by_kmeans(sample: Inquiry, settings: dict[str, Any], count: int | None) -> Plan:
    settings = settings | {"algorithm": "kmeans"}
    cut = _best_cut(sample, settings, count)
    for _ in range(0 if sample.given.get("columns") else _MOST_COPIES_DROPPED):
        columns = settings["columns"]
        if len(columns) < 3 or not (copied := _copied_column(sample, columns, cut.labels)):
            break
        settings = settings | {"columns": [name for name in columns if name != copied]}
        cut = _best_cut(sample, settings, count)
    note = "uneven" if cut.excess and not count else "convenient"
    if _has_gaps(sample.points(**settings), cut.labels):
        note = "gaps"
    return _plan_of(cut.settings, note, count or cut.labels.max() + 1)


def _by_density(inquiry: Inquiry, settings: dict[str, Any], count: int | None) -> Plan | None:
    """Return the natural groups with their noise assigned, if they are usable as segments."""
    settings = settings | {"algorithm": "dbscan", "noise": "assign"}
    with suppress(InputError):  # No density gives the user's count.
        attempt = inquiry.attempt(**settings, **({"count": count} if count else {}))
        labels = attempt.result.labels
        # Where much is noise, the gaps have not decided the segments.
        is_usable = attempt.has_groups and np.mean(labels == NOISE) < _MOST_NOISE
        is_usable = is_usable and not _excess(labels)
        is_usable = is_usable and bool(count or labels.max() + 1 in _COUNTS)
        if is_usable and not _copied_column(inquiry, settings["columns"], labels):
            return _plan_of(attempt.settings, "gaps", labels.max() + 1)
    return None


def _by_mixture(sample: Inquiry, settings: dict[str, Any], count: int) -> Plan | None:
    """Fit a mixture under the suggested scaling and the balanced one, and take the more cohesive.

    Cohesion favours no shape of cluster, and can be compared between scalings.
    """
    balanced = settings | {"algorithm": "mixture"}
    suggested = {name: value for name, value in balanced.items() if name != "scale"}
    found = []
    for tried in (balanced, suggested):
        with suppress(InputError):  # There are fewer different rows than segments.
            attempt = sample.attempt(**tried, count=count)
            points, labels = sample.points(**attempt.settings), attempt.result.labels
            if _copied_column(sample, settings["columns"], labels):
                continue
            judged = np.flatnonzero(labels >= 0)[:: 1 + len(labels) // _MOST_JUDGED]
            chosen = balanced | {"scale": attempt.settings.get("scale", "none"), "count": count}
            note = "gaps" if _has_gaps(points, labels) else "convenient"
            score = cohesion(labels[judged], nearest_others(points[judged]))
            found.append((score, _plan_of(chosen, note, count)))
    return max(found, key=lambda each: each[0])[1] if found else None


def _key_to_summarise(inquiry: Inquiry) -> str | None:
    given = inquiry.given
    if "per" in given or any(given.get(name) for name in _NAMING_COLUMNS):
        return None
    return inquiry.repeated_key()


def plan(inquiry: Inquiry, segments: int | None) -> Plan:
    settings: dict[str, Any] = {"gaps": "fill"}
    if key := _key_to_summarise(inquiry):
        inquiry, settings["per"] = inquiry.per(key), key
    given, sample = inquiry.given, _sample(inquiry, _MOST_TRIED)
    if not len(sample.table):
        raise InputError("No row meets the filter.")
    columns = list(given.get("columns") or traits(sample))
    if (key or given.get("per")) and not given.keys() & {"columns", "summaries"}:
        columns = without_repeated_sums(columns)
    count = given.get("count") or segments
    is_of_measurements = not (key or given.get("per") or _is_of_named_things(inquiry.table))
    # Categories always leave gaps, which say nothing about the rows.
    has_only_numbers = all(is_number(inquiry.table, name) for name in columns)
    # A mixture allows for correlations, and the slight differences between columns may tell most.
    suits_mixture = count and is_of_measurements and has_only_numbers
    if not (given.get("columns") or suits_mixture):
        columns = without_repeats(sample, columns)
    settings["columns"] = columns
    if not columns:
        raise InputError("Segments need columns of numbers or categories, and none here varies.")
    # The main outcome is usually the last column.
    if measures := dict(islice(reversed(outcomes(sample).values()), _MOST_MEASURES)):
        settings["measures"] = measures
    prepared = settings | {"metric": "euclidean", "scale": "balanced", "reduce": "none"}
    has_own_density = given.get("time") or given.keys() & {EPS.name, MIN_SAMPLES.name}
    if given.get("algorithm", "kmeans") != "kmeans" or has_own_density:
        return Plan(prepared | {"noise": "assign"} | ({"count": count} if count else {}))
    is_open = not given.keys() & {"algorithm", "n_clusters", "seed"}
    if not (has_only_numbers and is_open):
        return _by_kmeans(sample, prepared, count)
    if len(inquiry.table) <= _MOST_FOR_DENSITY:
        is_promising = len(inquiry.table) <= _MOST_JUDGED or _by_density(
            _sample(inquiry, _MOST_JUDGED), prepared, count
        )
        if is_promising and (found := _by_density(inquiry, prepared, count)):
            return found
    if count and suits_mixture and (found := _by_mixture(sample, prepared, count)):
        return found
    return _by_kmeans(sample, prepared, count)


def _is_of_customers(table: Table) -> bool:
    names = [words_in(name) for name in islice(table.columns, _MOST_COLUMNS_READ)]
    return any(_PERSON.search(name) or _OF_CUSTOMERS.search(name) for name in names)


def _is_of_named_things(table: Table) -> bool:
    """Whether the rows are customers, or have ids or names and no known class."""
    is_named = table.column_with(Role.ID) or table.column_with(Role.NAME)
    return _is_of_customers(table) or bool(is_named and not table.column_with(Role.CLASS))


def _is_of_records(inquiry: Inquiry, names: list[str]) -> bool:
    """Whether the rows are records, such as of customers or countries, and not plain measurements.

    Gaps seldom part records, so natural groups would be one cluster and a few crumbs.
    """
    table = inquiry.table
    has_numbers = any(table.columns[name].kind is Kind.NUMBER for name in names)
    if has_numbers and len(names) > 2 and _is_of_customers(table):
        return True
    if len(names) not in _TRAITS_OF_A_RECORD or table.column_with(Role.CLASS):
        return False
    some = inquiry.part(np.arange(0, len(table), 1 + len(table) // _MOST_TRIED))
    return _is_of_named_things(table) or 2 * sum(is_tally(some, n) for n in names) > len(names)


def suits(inquiry: Inquiry) -> float:
    table = inquiry.table
    if len(table) < _FEWEST_ROWS or table.matrix is not None or table.is_distances:
        return 0
    names = possible_traits(table)
    if table.position or inquiry.given.get("time") or len(table) < _FEWEST_LIKELY_ROWS:
        return 0.35 if names else 0
    if _is_of_records(inquiry, names) or _key_to_summarise(inquiry):
        return 0.65
    return 0.4 if names else 0


@hookimpl
def densiscope_goals() -> list[Goal]:
    return [
        Goal(
            "segments",
            plan,
            label="Segments",
            description="Divides all the rows into a few types, such as types of customer.",
            suits=suits,
            cluster_noun="segment",
            parameters=(
                Parameter(
                    "segments",
                    int,
                    label="How many",
                    help="The number of segments. By default, the best number from 3 to 8 is "
                    "chosen.",
                    minimum=2,
                    maximum=100,
                ),
            ),
            notes={
                "gaps": "These segments are clearly separated.",
                "convenient": (
                    "Some segments blend into each other, so the borders between them are "
                    "approximate."
                ),
                "uneven": (
                    "These segments are uneven in size, and the borders between them are "
                    "approximate."
                ),
            },
        )
    ]
