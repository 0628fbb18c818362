"""A third party's metric or transform is suggested for the data that it says it suits."""

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.columns.column_choice import metric_for_words
from densiscope.host.registry import Registry
from densiscope.storage.opening import table_from
from densiscope.suggest.advice import advise

RNG, CLASSES = np.random.default_rng(0), np.arange(300) % 3
SHARES = pl.DataFrame(
    [RNG.dirichlet(60 * np.eye(3)[each] + 5) for each in CLASSES],
    ["sand", "silt", "clay"],
    orient="row",
)
OVERLAPPING = RNG.normal(3 * np.eye(3, 8)[CLASSES])
CASES = """
def strength(data):
    return 0.9 if len(data.sample) and np.allclose(data.sample.sum(axis=1), 1) else 0

SHARES = (UseCase("shares", strength, "The {columns} columns add up to 1", "roots were taken"),)
ALWAYS = (UseCase("any", lambda data: 1, "There are {rows} rows", "this was used"),)
"""
HELLINGER = "lambda x: NormSpace(np.sqrt(x)), unit='', suits=SHARES"


def reason_of(result, registry):
    return result.findings.run.reason.describe(registry)


@pytest.mark.parametrize(
    ("setting", "provided"),
    [
        ("metric", {"metric": HELLINGER}),
        ("scale", {"transform": "lambda x: FittedTransform(np.sqrt), suits=SHARES"}),
    ],
)
def test_it_is_suggested_where_it_suits_and_nowhere_else(install, setting, provided):
    registry = install(CASES, **provided)
    result = densiscope.cluster(SHARES)
    assert (result.settings[setting], result.cluster_count) == ("odd", 3)
    assert reason_of(result, registry) == "The 3 columns add up to 1, so roots were taken."
    assert "“odd” was chosen" in reason_of(result, Registry(third_party=False))
    assert setting not in densiscope.suggest(SHARES * 2)


def test_a_reduction_that_suits_better_takes_the_place_of_umap(install):
    install(
        CASES, transform="lambda x: FittedTransform(lambda v: v[:, :3]), reduces=True, suits=ALWAYS"
    )
    assert densiscope.suggest(OVERLAPPING)["reduce"] == "odd"


def test_advice_offers_it(install):
    install(CASES, metric=HELLINGER)
    findings = densiscope.cluster(SHARES, eps=0.1).findings
    text, remedy = advise(findings.source, findings.run)[0]
    assert text == "The 3 columns add up to 1. odd suits such data better."
    assert remedy == ("Use odd", "metric", "odd")


def test_the_metric_for_text_is_the_one_that_suits_best(install):
    table = table_from(pl.DataFrame({"name": ["Ann", "Bo", "Cy"]}))
    assert metric_for_words(table, (), install(CASES, metric=HELLINGER)).name == "names"
    registry = install(CASES, metric="len, takes='text', suits=ALWAYS")
    assert metric_for_words(table, (), registry).name == "odd"


@pytest.mark.parametrize("strength", ["1 / 0", "None", "math.nan"])
def test_a_use_case_that_fails_does_not_stop_the_run(install, strength):
    install(metric=f"NormSpace, suits=[UseCase('a', lambda data: {strength}, 'b', 'c')]")
    assert "metric" not in densiscope.suggest(SHARES)


@pytest.mark.parametrize(
    ("suits", "fault"), [("len", "tuple of UseCase"), ("[UseCase('a', len, '{size}', '')]", "size")]
)
def test_a_wrong_declaration_is_refused(install, suits, fault):
    assert fault in install(metric=f"NormSpace, suits={suits}").describe_failures()


def test_undivided_values_serve_an_algorithm_with_an_eps_too(install):
    run = "lambda index, eps, min_samples: Result(index.rows * 0, index.rows >= 0)"
    install(algorithm=f"{run}, undivided=lambda index, weights: dict(eps=99, min_samples=2)")
    noise = np.random.default_rng(0).normal(size=(300, 2))
    assert densiscope.suggest(noise, "odd") == {"eps": 99, "min_samples": 2}
