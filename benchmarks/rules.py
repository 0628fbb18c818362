"""What each rule of the suggestion is worth: the quality on some inputs, with it and without.

`python -m benchmarks.rules [WORD ...]` measures the rules whose names have one of the words, or
all. It fails if a rule gains nothing, and that rule should then be deleted.
"""

import sys
from dataclasses import replace
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks import problems
from benchmarks.timing import print_header, print_row
from densiscope.api import InputError
from densiscope.host.registry import default_registry
from densiscope.suggest.fallback import knee

LEAST_GAIN = 0.02
MODULES = {
    "chance": "densiscope.suggest.chance_test",
    "compactness": "densiscope.suggest.compactness",
    "finding": "densiscope.suggest.group_search",
    "suggestion": "densiscope.suggest.parameter_fitting",
    "trials": "densiscope.suggest.trials",
    "sampling": "densiscope.engine.row_samples",
    "suggesting": "densiscope.suggest.suggester",
    "scaling": "densiscope_plugins.transforms.scaling",
    "tuning": "densiscope_plugins.algorithms._tuning",
}


class Rule(NamedTuple):
    name: str
    switch: object  # Returns a context in which the rule is off.
    inputs: list[tuple]  # Each is a function of `problems` by name, and its arguments.


def setting(target, value):
    """A switch that gives a module's constant, function or method another value."""
    module, _, rest = target.partition(".")
    return lambda: patch(f"{MODULES[module]}.{rest}", value)


def returning(target, value):
    return setting(target, lambda *_: value)


def without_trait(module, trait):
    weights = resolve_name(f"{MODULES[module]}:WEIGHTS")
    return setting(f"{module}.WEIGHTS", weights._replace(**{trait: 0}))


def without_use_case(kind, name, code):
    def switch():
        catalogue = getattr(default_registry(), kind)
        others = tuple(case for case in catalogue[name].suits if case.code != code)
        return patch.dict(catalogue._items, {name: replace(catalogue[name], suits=others)})

    return switch


def each(problem, *arguments, seeds=(0, 1)):
    return [(problem, *arguments, seed) for seed in seeds]


def tables(*names):
    return [("table", name) for name in names]


def hdbscan(family, *seeds):
    return [("shape", family, seed, "hdbscan") for seed in seeds]


RULES = [
    # Choosing the preparation.
    Rule(
        "Gower for categories",
        without_use_case("metrics", "gower", "categories"),
        each("numbers_and_a_long_category"),
    ),
    Rule(
        "Cosine for counts",
        without_use_case("metrics", "cosine", "mostly_zeros"),
        each("word_counts"),
    ),
    Rule(
        "Standardise uneven columns",
        without_use_case("transforms", "standard", "uneven_ranges"),
        each("unlike_units", 2, 30, seeds=(1, 2)),
    ),
    Rule(
        "Min-max for uneven columns",
        without_use_case("transforms", "minmax", "uneven_ranges"),
        tables("wine", "breast_cancer"),
    ),
    Rule(
        "Min-max for slightly uneven columns",
        without_use_case("transforms", "minmax", "slightly_uneven_ranges"),
        each("overlapping_in_unlike_units", 2.5),
    ),
    Rule(
        "Logarithms for long tails",
        without_use_case("transforms", "log", "long_tails"),
        each("skewed_amounts"),
    ),
    Rule(
        "But not for many zeros",
        setting("scaling._LEAST_POSITIVE_SHARE", 0),
        [("groups_in_categories", 12, seed, "euclidean") for seed in (0, 1)],
    ),
    Rule(
        "UMAP for many columns",
        without_use_case("transforms", "umap", "many_columns"),
        tables("wine", "breast_cancer"),
    ),
    Rule(
        "Few columns may be positions",
        setting("scaling._UNEVEN_AXES", 1),
        each("shape", "bars_and_blobs", seeds=(104, 105)),
    ),
    Rule(
        "Plain groups are not scaled",
        returning("suggesting._first_final", None),
        [("long_stripes", 1), ("small_groups", 300, 5, 2)],
    ),
    Rule(
        "Plain groups are not embedded",
        setting("finding.Finding.is_final", False),
        [("turned_into_many_columns", "rings", 1)],
    ),
    Rule(
        "One large cluster may hide more",
        setting("finding._MOST", 2),
        [("half_apart", 0), *tables("wine")],
    ),
    Rule(
        "Unless it is nearly all the rows",
        setting("finding._NEARLY_ALL", 2),
        [("distant_group", 5, 1000, 20, 1)],
    ),
    Rule(
        "Or the clusters are not round",
        setting("finding.Finding.has_shapes", False),
        each("unequal_rings"),
    ),
    Rule(
        "A few distinct rows are not embedded",
        setting("suggesting._FEWEST_DISTINCT_TO_REDUCE", 0),
        each("unequal_piles"),
    ),
    Rule(
        "Cohesion counts in compactness",
        setting("compactness._COHESION_POWER", 0),
        tables("column3C", "breast_cancer", "wine"),
    ),
    # Ranking DBSCAN's trials.
    Rule(
        "Trait: spread", without_trait("trials", "spread"), each("shape", "necks", seeds=(100, 101))
    ),
    Rule(
        "Trait: cut",
        without_trait("trials", "cut"),
        each("shape", "big_and_small", seeds=(100, 101)),
    ),
    Rule(
        "Trait: steadiness",
        without_trait("trials", "steadiness"),
        each("shape", "spirals", seeds=(103, 104)),
    ),
    Rule(
        "Trait: merging",
        without_trait("trials", "merging"),
        each("shape", "crowded_blobs", seeds=range(100, 106)),
    ),
    Rule(
        "Trait: fragments",
        without_trait("trials", "fragments"),
        [("shape", "disc_in_disc", 113), ("shape", "stripes", 113)],
    ),
    Rule("A trial may be mostly noise", setting("trials._MOST_NOISE", 0.6), each("hotspots", 3200)),
    Rule("An even background is noise", returning("finding.step_in", None), each("hotspots", 3200)),
    Rule(
        "But a sparse cluster is not",
        setting("finding._LEAST_NOISE", -1),
        each("shape", "rings", seeds=(205, 209)),
    ),
    Rule(
        "eps lies in the middle of its range",
        setting("trials._middle_eps", lambda best, _: best.eps),
        each("shape", "diamonds", seeds=(305, 307)),
    ),
    Rule(
        "Steps of eps follow the dimension",
        returning("trials._dimension", 2),
        each("blobs_in_many_columns", 10, 2),
    ),
    Rule(
        "No cut beyond a leap in distance",
        setting("trials._LEAP", 1e30),
        each("small_groups", 300, 5),
    ),
    Rule(
        "Copies of a point are no cluster",
        setting("trials._MOST_PILE_CLUSTERS", 1),
        [("repeated_addresses", 3)],
    ),
    Rule(
        "Unless there are only a few points",
        returning("trials._are_few_piles", False),
        each("piles", 8, 2),
    ),
    Rule(
        "Which do not lie on a grid",
        returning("trials.are_mostly_least", False),
        each("whole_numbers", 5, 3000, 3),
    ),
    # Whether there are groups.
    Rule(
        "A trial must be firm",
        setting("finding._LEAST_FIRMNESS", -np.inf),
        each("few_rows_of_noise", seeds=range(4)),
    ),
    Rule(
        "A trial must have some merit",
        setting("finding._LEAST_MERIT", -np.inf),
        [("noise", "heavy tails 20-D", 600, 1), ("noise", "log-normal 6-D", 600, 1)],
    ),
    Rule(
        "A trial must lead chance",
        setting("finding._LEAD_OVER_CHANCE", -np.inf),
        [("noise", "correlated 2-D", 150, 1), ("copied_noise", 2, 0)],
    ),
    Rule(
        "Unless its merit is very high",
        setting("finding._BEYOND_CHANCE", np.inf),
        each("small_groups", 60, 6, seeds=(2, 3)),
    ),
    Rule(
        "And no column is coarsely rounded",
        returning("finding._may_have_stripes", False),
        [("rounded_noise", 2, 7)],
    ),
    Rule(
        "A few even levels are no dip", setting("chance._MOST_LEVELS", 0), [("rounded_noise", 2, 7)]
    ),
    Rule(
        "Drawn columns have one peak",
        returning("chance._has_dip", False),
        [("shape", "four_blobs", 102), ("shape", "blob_lattice", 103)],
    ),
    Rule(
        "Columns with no dip keep their values",
        returning("chance._has_dip", True),
        [("noise", "uniform 2-D", 600, 1), ("noise", "correlated 3-D", 600, 1)],
    ),
    Rule(
        "Sets are also drawn on principal axes",
        setting("chance._on_principal_axes", lambda rows: rows),
        [("noise", "correlated 6-D", 200, 4)],
    ),
    Rule(
        "Drawn rows have the same copies",
        setting("chance._originals_of_copied_rows", lambda rows: np.arange(len(rows))),
        each("copied_noise", 5),
    ),
    Rule(
        "k-means finds groups that overlap",
        returning("finding.lumpiness", 0),
        [("shape", "crowded_blobs", 104), ("shape", "necks", 105)],
    ),
    Rule(
        "k-means ignores outliers",
        setting("chance._CLIPPED_SHARE", 0),
        each("noise_with_an_outlier", 2),
    ),
    Rule(
        "A clean trial comes before a compact one",
        returning("finding.Search._clean_but_unproven", None),
        [("shape", "moons", 102)],
    ),
    Rule(
        "A clean trial has cohesion",
        setting("finding._CLEAN", 0),
        [("shape", "touching_discs", 109)],
    ),
    Rule(
        "And little noise at its fringe",
        setting("finding._MOST_NEAR_MISSES", 2),
        tables("optdigits"),
    ),
    Rule(
        "A void parts islands",
        returning("finding.Exploration.islands", None),
        each("distant_group", 2, 1000, 15),
    ),
    Rule(
        "The void is wide in few columns",
        setting("finding._VOID", 1.6),
        [("noise", "correlated 3-D", 300, 3)],
    ),
    Rule(
        "The void is narrower in many columns",
        setting("finding._VOID_IN_MANY_COLUMNS", 2.5),
        [("distant_group", 10, 800, 15, seed, 3) for seed in (0, 1)],
    ),
    Rule(
        "Islands must not hide other groups",
        setting("finding.Finding.has_lumpy_main", False),
        [("houston",)],
    ),
    Rule(
        "An embedding's source must have groups",
        setting("finding.Search.has_groups", True),
        [("embedded_noise", 0)],
    ),
    Rule(
        "With no groups, eps grows to one cluster",
        setting("suggestion._MOST_WIDENINGS", 2),
        [("noise", "correlated 3-D", 150, 1), ("whole_numbers", 52, 3000, 1, 0)],
    ),
    # Many rows.
    Rule(
        "Small groups are sought in a region",
        returning("sampling.has_small_groups", False),
        [("small_groups", 6400, 8, 0)],
    ),
    Rule(
        "Tiny clusters of a sample are ignored",
        returning("finding._is_thinned_away", False),
        [("misspelt_names", 0.14)],
    ),
    Rule(
        "A thin sample is drawn again, closer",
        setting("finding._MOST_UNTRUSTED", 1),
        [("crowd", 400_000, 2000)],
    ),
    Rule(
        "eps is rescaled with MinPts",
        setting("suggestion._rescaled", lambda eps, *_: eps),
        [("large_shape", "four_blobs", 60, 1)],
    ),
    Rule(
        "Smaller eps are tried on all the rows",
        setting("suggestion._SMALLER_STEPS", 1),
        [("large_shape", "moons", 100, 1)],
    ),
    Rule(
        "MinPts stays high where points repeat",
        returning("trials.Survey.has_piles", False),
        [("houston",)],
    ),
    # Text.
    Rule(
        "Short texts are no cluster",
        returning("finding._is_false_cluster_of_text", False),
        [("restaurants", "edit")],
    ),
    Rule(
        "Text falls back on like spellings",
        setting("suggestion.near_copies", knee),
        [("restaurants", "edit")],
    ),
    Rule(
        "eps stays within what is alike",
        setting("suggestion._Tuning.within_alike", lambda _, found: found),
        [("short_names",), ("restaurants", "names")],
    ),
    # HDBSCAN, whose best trial OPTICS follows.
    Rule("HDBSCAN: spread", without_trait("tuning", "spread"), hdbscan("necks", 100, 105)),
    Rule("HDBSCAN: noise", without_trait("tuning", "noise"), hdbscan("shapes", 100, 101)),
    Rule("HDBSCAN: depth", without_trait("tuning", "depth"), hdbscan("big_and_small", 101, 102)),
    Rule(
        "HDBSCAN: fragments",
        without_trait("tuning", "fragments"),
        hdbscan("touching_discs", 103) + hdbscan("necks", 105),
    ),
    Rule(
        "HDBSCAN: support", without_trait("tuning", "support"), hdbscan("big_and_small", 100, 101)
    ),
    Rule(
        "HDBSCAN: copies are no cluster",
        returning("tuning._is_piles", False),
        [("houston", "hdbscan")],
    ),
]


def quality(problem, *arguments):
    try:
        return getattr(problems, problem)(*arguments).quality()
    except InputError:
        return 0.0


def main(words):
    with_all_rules, idle = cache(quality), []
    print_header(["rule", "inputs", "with it", "without"])
    for rule in RULES:
        if words and not any(word in rule.name for word in words):
            continue
        with_it = np.mean([with_all_rules(*each) for each in rule.inputs])
        with rule.switch():
            without = np.mean([quality(*each) for each in rule.inputs])
        names = dict.fromkeys(
            f"{name} {rest[0]}" if name in ("shape", "table", "noise") else name
            for name, *rest in rule.inputs
        )
        print_row(rule.name, ", ".join(names), f"{with_it:.2f}", f"{without:.2f}")
        if with_it - without < LEAST_GAIN:
            idle.append(rule.name)
    return f"These rules gain nothing: {'; '.join(idle)}." if idle else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
