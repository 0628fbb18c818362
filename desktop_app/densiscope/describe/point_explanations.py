"""Sentences that explain why a row has its label, and what connects two rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from densiscope.api import (
    EXCLUDED,
    NOISE,
    SLACK,
    Algorithm,
    Neighbourhood,
    Question,
    Subject,
    ranked,
)
from densiscope.describe.sentence_parts import capitalised, spoken, unit_of
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run, run_algorithm
from densiscope.host.phrases import counted, listed
from densiscope.landscape.eps_landscape import Chain
from densiscope.landscape.k_distances import reachers

Namer = Callable[[int], str]
_MOST_NAMED = 5
_DIGITS = 6


def role_of(run: Run, row: int) -> str:
    """Return the row's role: "core", "border", "noise" or "excluded"."""
    role = "core" if run.result.core[row] else "border"
    return {NOISE: "noise", EXCLUDED: "excluded"}.get(int(run.result.labels[row]), role)


def find_neighbourhood(
    dataset: Dataset, run: Run, algorithm: Algorithm, row: int
) -> Neighbourhood | None:
    """Return the points within eps of a row, or None if the row is excluded or there is no eps."""
    labels, core, parameters = run.result.labels, run.result.core, run.settings.parameters
    radius = algorithm.radius_in(parameters)
    if radius is None or labels[row] == EXCLUDED:
        return None
    point = dataset.points_of(row)
    (pairs,) = dataset.index.pairs_within(radius, np.array([point]))
    count = len(pairs.target) if dataset.weights is None else dataset.weights[pairs.target].sum()
    rows = dataset.rows_of(pairs.target)
    rows = rows[np.lexsort((rows, ranked(pairs.distance)))]
    rows = rows[rows != row]
    cores = rows[core[rows] & (labels[rows] > NOISE)]
    clusters, firsts = np.unique(labels[cores], return_index=True)
    rivals = dict(zip(clusters.tolist(), cores[firsts].tolist(), strict=True))
    found = Neighbourhood(rows, float(count), rivals.pop(int(labels[row]), None), rivals)
    if density := algorithm.density_in(parameters):
        _, costs, core_eps = reachers(dataset.index, dataset.weights, density.min_samples, point)
        return replace(found, core_eps=core_eps, join_eps=float(costs.min()))
    return found


def explain_row(
    run: Run,
    algorithm: Algorithm,
    row: int,
    near: Neighbourhood | None,
    name: Namer,
    dataset: Dataset,
    unit: str | None = None,
) -> list[str]:
    """Return sentences on a row's role, its neighbours, the algorithm's rule and extra outputs."""
    role, called = role_of(run, row), capitalised(name(row))
    if role == "excluded":
        reason = next(why for why, rows in run.exclusions.items() if row in rows)
        return [f"{called} was not clustered: {reason}."]
    if role == "noise" and (least := run.settings.least_size) > 1:
        labels = run_algorithm(
            algorithm, dataset.index, run.settings.parameters, dataset.weights
        ).labels
        if (own := labels[dataset.points_of(row)]) != NOISE:
            size = counted(int(np.count_nonzero(labels == own)), "row")
            return [f"{called} is noise: its cluster has {size}, and the least size is {least:,}."]
    member = f"a {role} point of cluster {run.result.labels[row]}"
    said = [f"{called} is {role if role == 'noise' else member}."]
    if near:
        said += [_describe_count(run, algorithm, near, role), *_describe_cores(near, role, name)]
    number = partial(spoken, digits=_DIGITS)
    distance = partial(spoken, unit=unit_of(dataset, unit), digits=_DIGITS)
    near, subject = near and replace(near, distance=distance), _subject(dataset, row)
    parameters = run.settings.parameters
    question = Question(row, run.result, parameters, name, near, subject, distance)
    said += map(str, (algorithm.explain or _explain_any)(question))
    if extras := run.result.extras:
        heights = (algorithm.ordering or ())[1:]
        values = (
            f"{key} {_describe_extra(column[row].item(), distance if key in heights else number)}"
            for key, column in extras.items()
        )
        said.append(f"The algorithm also reports: {', '.join(values)}.")
    return [capitalised(sentence) for sentence in said if sentence]


def compare_rows(run: Run, rows: tuple[int, ...], name: Namer) -> str:
    """Return a sentence that says whether two rows are in the same cluster."""
    (first, second), both = (
        run.result.labels[list(rows)],
        capitalised(" and ".join(map(name, rows))),
    )
    if first == second >= 0:
        return f"{both} are both in cluster {first}."
    return f"{both} are not in one cluster."


def explain_chain(
    run: Run,
    algorithm: Algorithm,
    rows: tuple[int, ...],
    chain: Chain | None,
    name: Namer,
    unit: str = "",
) -> list[str]:
    """Return sentences on the chain of points that links two rows, and its weakest link."""
    if chain is None:
        return [f"No eps puts {' and '.join(map(name, rows))} in one cluster."]
    said = [compare_rows(run, rows, name)]
    under = "" if algorithm.follows_landscape else "Under plain DBSCAN: "
    links, eps = len(chain.rows) - 1, spoken(chain.parting_eps, _DIGITS, unit)
    if chain.together:
        said.append(f"{under}A chain of {links:,} links joins them, and breaks below eps {eps}.")
        first, second = run.result.labels[list(rows)]
        if algorithm.follows_landscape and not first == second >= 0:
            said.append("One end is a border point, which the border rule has put elsewhere.")
    else:
        said.append(f"{under}A chain of {links:,} links would join them from eps {eps}.")
    weakest = f"Its weakest link is from {name(chain.weakest[0])} to {name(chain.weakest[1])}"
    if chain.sparse is not None:
        weakest += f", where {name(chain.sparse)} needs that eps to be core"
    return [*said, f"{weakest}."]


def _subject(dataset: Dataset, row: int) -> Subject:
    point = int(dataset.points_of(row))
    return Subject(dataset.index, point, dataset.weights, lambda each: int(dataset.rows_of(each)))


def _explain_any(question: Question) -> Iterator[str]:
    """Yield a general explanation, for an algorithm that has no `explain` of its own."""
    if near := question.neighbourhood:
        if near.rivals:
            yield "This algorithm's own rule decides between them."
        yield near.describe_thresholds("Under plain DBSCAN it would be")


def _describe_count(run: Run, algorithm: Algorithm, near: Neighbourhood, role: str) -> str:
    amount = counted(round(near.count), "point")
    if run.settings.weights:
        amount = f"a weight of {spoken(near.count, 10)}"
    density = algorithm.density_in(run.settings.parameters)
    against = f", and MinPts is {density.min_samples:,}" if density else ""
    said = f"It has {amount} within eps, itself included{against}."
    if density and (near.count * SLACK >= density.min_samples) != (role == "core"):
        said += " This algorithm does not choose its core points by that count alone."
    return said


def _describe_cores(near: Neighbourhood, role: str, name: Namer) -> Iterator[str]:
    if role == "border" and near.nearest_core is not None:
        yield f"The core point {name(near.nearest_core)} of that cluster is within eps."
    elif role == "border":
        yield "No core point of that cluster is within eps."
    elif role == "noise" and not near.rivals:
        yield "No core point is within eps."
    if near.rivals:
        rivals = [f"cluster {label} through {name(row)}" for label, row in near.rivals.items()]
        also = "" if role == "noise" else "also "
        yield f"It is {also}within eps of {listed(rivals, _MOST_NAMED)}."


def _describe_extra(value: float, write: Callable[[float], str]) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "infinite" if value == np.inf else write(value)
