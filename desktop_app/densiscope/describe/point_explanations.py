"""Sentences that explain why a row has its label, and what connects two rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from densiscope.api import (
    EXCLUDED,
    NOISE,
    NONE,
    SLACK,
    Algorithm,
    Neighbourhood,
    Question,
    Subject,
    ranked,
)
from densiscope.api.explanation import eps_to_type
from densiscope.describe.row_roles import ROLES, role_codes
from densiscope.describe.sentence_parts import capitalised, spoken, unit_of
from densiscope.engine.dataset import Dataset
from densiscope.engine.edit_language import edits_in
from densiscope.engine.refinement import Refinement
from densiscope.engine.run import Run, run_algorithm
from densiscope.engine.settings import ASSIGN
from densiscope.host.phrases import counted, listed
from densiscope.landscape.eps_landscape import Chain
from densiscope.landscape.k_distances import reachers

Namer = Callable[[int], str]
_MOST_NAMED = 5


def role_of(run: Run, row: int) -> str:
    """Return the row's role, which is one of `ROLES`."""
    return ROLES[role_codes(run.result, np.array([row]))[0]]


def as_the_algorithm_saw(run: Run, row: int) -> Run:
    """Return the run in which to explain what the algorithm did with a row.

    Assigned rows are noise in it. If an edit acted on the row, no edit has been made in it.
    """
    if not (refinement := run.refinement):
        return run
    labels = refinement.unedited if refinement.edits_of(row) else run.result.labels
    labels = np.where(refinement.members | (labels == EXCLUDED), labels, NOISE)
    return replace(run, result=refinement.result_with(labels))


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
    """Return sentences on a row's role, and on what the algorithm and the later steps did to it.

    `near` is its neighbourhood in the run that `as_the_algorithm_saw` gives.
    """
    role, called = role_of(run, row), capitalised(name(row))
    if role == "excluded":
        reason = next(why for why, rows in run.exclusions.items() if row in rows)
        return [f"{called} was not clustered: {reason}."]
    seen = as_the_algorithm_saw(run, row)
    said = _explain_drop(run, algorithm, row, called, dataset)
    said = said or _explain_found(seen, algorithm, row, near, name, dataset, unit)
    if not (refinement := run.refinement):
        return said
    label, edits = run.result.labels[row], edits_in(run.settings.edits)
    later = []
    if done := [edits[at].describe() for at in refinement.edits_of(row)]:
        place = "noise" if label == NOISE else f"in cluster {label}"
        later.append(f"{called} is {place}, after an edit by hand: {'; then '.join(done)}.")
        later.append("Before any edit, with the clusters' numbers of that time:")
        label = refinement.unedited[row]
    if role_of(seen, row) == "noise" and run.settings.noise == ASSIGN:
        later.append(_explain_assignment(refinement, row, int(label), name, dataset, unit))
        if label != NOISE:
            said[0] = said[0].replace(f"{called} is noise", "Until then it was noise", 1)
    return later + said


def _explain_drop(
    run: Run, algorithm: Algorithm, row: int, called: str, dataset: Dataset
) -> list[str]:
    """Return the sentence for a row whose cluster was dropped, and nothing for any other row."""
    if run.refinement:
        labels, own = run.own_result.labels, run.own_result.labels[row]
        if own == NOISE or run.refinement.renumbering[own] != NOISE:
            return []
    elif run.settings.is_refined and run.result.labels[row] == NOISE:  # A run of format 2.
        found = run_algorithm(algorithm, dataset.index, run.settings.parameters, dataset.weights)
        if (own := (labels := found.labels)[dataset.points_of(row)]) == NOISE:
            return []
    else:
        return []
    size, least = int(np.count_nonzero(labels == own)), run.settings.least_size
    why = "does not meet the condition to keep it"
    if size < least:
        why = f"the minimum size is {least:,}"
    return [f"{called} is noise: its cluster has {counted(size, 'row')}, and {why}."]


def _explain_assignment(
    refinement: Refinement, row: int, label: int, name: Namer, dataset: Dataset, unit: str | None
) -> str:
    called = capitalised(name(row))
    if label == NOISE:
        return (
            f"{called} could not be assigned: there is no cluster in its group, or none that it "
            "is connected to."
        )
    rows = dataset.rows_of(np.arange(len(dataset)))
    near = dataset.index.nearest(1, asking=rows == row, among=refinement.members[rows])
    if (point := near.points[0, 0]) == NONE:
        return (
            f"{called} was assigned to cluster {label}, which is the nearest, though the row is "
            "too far away to be an ordinary member."
        )
    distance = spoken(float(near.distances[0, 0]), unit=unit_of(dataset, unit))
    return (
        f"{called} was assigned to cluster {label}, as the nearest clustered row is "
        f"{name(int(rows[point]))}, at {distance}."
    )


def _explain_found(
    run: Run,
    algorithm: Algorithm,
    row: int,
    near: Neighbourhood | None,
    name: Namer,
    dataset: Dataset,
    unit: str | None,
) -> list[str]:
    """Return sentences on a row's role, its neighbours, the algorithm's rule and extra outputs."""
    role, called = role_of(run, row), capitalised(name(row))
    kind = "member" if role == "member" else f"{role} point"
    member = f"a {kind} of cluster {run.result.labels[row]}"
    said = [f"{called} is {role if role == 'noise' else member}."]
    distance = partial(spoken, unit=unit_of(dataset, unit))
    if near:
        said.append(_describe_count(run, algorithm, near, role, distance))
        said += _describe_cores(near, role, name)
    near, subject = near and replace(near, distance=distance), _subject(dataset, row)
    parameters = run.settings.parameters
    question = Question(row, run.result, parameters, name, near, subject, distance)
    said += map(str, (algorithm.explain or _explain_any)(question))
    if extras := run.result.extras:
        heights = (algorithm.ordering or ())[1:]
        values = (
            f"{key.replace('_', ' ')} "
            f"{_describe_extra(column[row].item(), distance if key in heights else spoken)}"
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
    links, eps = len(chain.rows) - 1, spoken(eps_to_type(chain.parting_eps), unit=unit)
    if chain.together:
        said.append(f"{under}A chain of {links:,} links joins them, and breaks below eps {eps}.")
        first, second = run.own_result.labels[list(rows)]
        if algorithm.follows_landscape and not first == second >= 0:
            said.append(
                "One of the two is a border point, which the Border points setting has put "
                "elsewhere."
            )
    else:
        said.append(f"{under}A chain of {links:,} links would join them from eps {eps}.")
    weakest = f"Its weakest link is from {name(chain.weakest[0])} to {name(chain.weakest[1])}"
    if chain.sparse is not None:
        weakest += f", where {name(chain.sparse)} needs that eps to be a core point"
    return [*said, f"{weakest}.", *_explain_changed_pair(run, rows)]


def _explain_changed_pair(run: Run, rows: tuple[int, ...]) -> Iterator[str]:
    """Say which step after the algorithm put two rows together or apart, if any did."""
    if refinement := run.refinement:
        stages = refinement.own.labels, refinement.unedited, run.result.labels
        own, unedited, final = (each[rows[0]] == each[rows[1]] >= 0 for each in stages)
        if final != unedited:
            yield f"An edit by hand put them {'together' if final else 'apart'}."
        elif final != own:
            yield (
                "Assigning the noise put them together." if final else "Their cluster was dropped."
            )


def _subject(dataset: Dataset, row: int) -> Subject:
    point = int(dataset.points_of(row))
    return Subject(dataset.index, point, dataset.weights, lambda each: int(dataset.rows_of(each)))


def _explain_any(question: Question) -> Iterator[str]:
    """Yield a general explanation, for an algorithm that has no `explain` of its own."""
    if near := question.neighbourhood:
        if near.rivals:
            yield "This algorithm groups points by a different rule."
        yield near.describe_thresholds("Under plain DBSCAN it would be")


def _describe_count(
    run: Run, algorithm: Algorithm, near: Neighbourhood, role: str, distance: Callable[..., str]
) -> str:
    amount = counted(round(near.count), "point")
    if run.settings.weights:
        amount = f"a weight of {spoken(near.count, 10)}"
    density = algorithm.density_in(run.settings.parameters)
    against = f", and MinPts is {density.min_samples:,}" if density else ""
    eps = distance(algorithm.radius_in(run.settings.parameters))
    said = f"It has {amount} within eps ({eps}), counting itself{against}."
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
