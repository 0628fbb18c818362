"""Profiles that tell clusters apart, their chart, and the default names."""

import itertools

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.describe.default_names import plain_title
from densiscope.picture.charts.profile_chart import cell_of


def by_group(groups, **others):
    """A result whose clusters are `groups`, with other columns that were not clustered on."""
    frame = pl.DataFrame({"v": np.multiply(groups, 10.5) + 1, **others})
    return densiscope.cluster(frame, columns="v", eps=1, min_samples=1)


def sentences(result):
    return result.findings.profiles.sentences.head(result.cluster_count).to_list()


def names(result):
    return result.clusters.sort("cluster")["name"].to_list()


def test_a_fact_that_several_columns_repeat_is_said_once():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], [100, 300])
    offline = groups == 0
    extras = {
        name: np.where(offline, "No internet service", rng.choice(["Yes", "No"], 400))
        for name in ("Security", "Backup", "Support")
    }
    price = np.where(offline, 20, 70) + rng.normal(0, 5, 400)
    line = np.where(offline, "None", rng.choice(["DSL", "Fibre"], 400))
    result = by_group(groups, line=line, **extras, price=price, pence=price * 100)
    said = sentences(result)[0].lower()
    assert said.count("“none”") + said.count("no internet service") == 1
    assert said.count("price") + said.count("pence") == 1


def test_two_things_that_only_follow_the_same_clusters_are_both_said():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(5), 60)
    others = {name: groups * 10 + rng.normal(size=300) for name in ("income", "age")}
    said = sentences(by_group(groups, **others))[4]
    assert "income" in said
    assert "age" in said


@pytest.mark.parametrize("share", [0.2, 0.6, 0.85])
def test_zero_spend_is_told_however_common_it_is(share):
    rng = np.random.default_rng(0)
    returns = np.arange(1000) >= share * 1000
    strong = {f"trait {n}": returns * 9 + rng.normal(size=1000) for n in range(6)}
    spend, visits = (returns * rng.uniform(1, 90, 1000) for _ in range(2))
    assert (
        "zero spend (100% of its rows"
        in sentences(by_group(returns, **strong, spend=spend))[0].lower()
    )
    both = by_group(returns, **strong, spend=spend, visits=visits)
    assert sentences(both)[0].lower().count("zero") == 1
    assert "spend" in sentences(both)[0]
    assert "visits" in sentences(both)[0]


@pytest.mark.parametrize("flags", [6, 9])
def test_every_combination_of_answers_has_its_own_profile_and_name(flags):
    rows = [*itertools.product(["Yes", "No"], repeat=flags)] * 3
    frame = pl.DataFrame(rows, [f"has {n}" for n in "abcdefghi"[:flags]], orient="row")
    result = densiscope.cluster(frame, metric="gower", eps=0.01, min_samples=2)
    assert result.cluster_count == 2**flags
    assert len(set(sentences(result))) == len(set(names(result))) == 2**flags


def test_what_parts_two_alike_clusters_is_told_before_what_they_share():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2], [50, 50, 900])
    shared = {f"shared {n}": (groups < 2) * 9 + rng.normal(size=1000) for n in range(6)}
    plan = np.where(groups == 2, rng.choice(["Prepaid", "Monthly"], 1000), "Monthly")
    plan[groups == 0] = "Prepaid"
    frame = pl.DataFrame({**shared, "plan": plan})
    result = densiscope.cluster(frame, columns=list(shared), by=groups, eps=9, min_samples=2)
    first, second = sentences(result)[:2]
    assert "plan “Prepaid”" in first
    assert "plan “Monthly”" in second


def test_copies_of_the_position_are_skipped():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2], 80)
    north, east = groups * 0.1 + rng.normal(0, 0.002, (2, 240))
    frame = pl.DataFrame(
        {
            "latitude": 53 + north,
            "longitude": east - 1,
            "grid across": 460_000 + 65_000 * east - 9_000 * north,
            "grid up": 450_000 + 111_000 * north + 5_000 * east,
            "rent": groups * 500 + rng.normal(0, 9, 240),
        }
    )
    result = densiscope.cluster(
        frame, columns=["latitude", "longitude"], metric="haversine", eps=2000
    )
    assert not any("grid" in each for each in [*sentences(result), *result.profiles.columns])
    openings = [each.partition(" (")[0] for each in sentences(result)]
    assert openings == ["Low rent", "Middling rent", "High rent"]
    assert names(result)[0] == "Near 53.0002°N 1.0002°W"


def test_a_column_of_the_chart_has_one_category_on_every_line():
    groups = np.repeat([0, 1, 2], 40)
    plan = ["Basic"] * 40 + ["Plus"] * 30 + ["Basic"] * 10 + ["Max"] * 40
    charted = {each.title: each for each in by_group(groups, plan=plan).findings.profiles.charted}
    cells = [cell_of(charted["plan: Basic"], line) for line in (0, 1, 2, -1)]
    assert [each.text for each in cells] == ["100%", "25%", "0%", "42%"]
    assert [each.is_telling for each in cells] == [True, False, False, False]
    assert {"plan: Plus", "plan: Max"} < set(charted)


@pytest.mark.parametrize("title", ["name", "Customer Name", "customer_id", "client"])
def test_a_default_name_is_never_a_customer(title):
    groups = np.repeat([0, 1, 2], 40)
    people = np.array(["Ada Byron", "Alan Turing", "Emmy Noether"])[groups]
    result = by_group(groups, **{title: people})
    assert names(result) == ["Low v", "Middling v", "High v"]
    assert result.names == {}


def test_a_cluster_of_most_rows_is_only_lower_than_the_rest():
    values = np.r_[np.linspace(1, 2, 85), np.linspace(9, 10, 15)]
    result = densiscope.cluster(pl.DataFrame({"pay": values}), eps=1, min_samples=2)
    assert names(result) == ["Lower pay", "High pay"]


def test_namesakes_are_told_apart_by_their_figures():
    found = names(by_group(np.repeat(np.arange(10), 5)))
    assert (found[0], found[-1], len(set(found))) == ("V 1", "V 95.5", 10)


def test_clustered_text_is_named_by_its_commonest_spelling():
    texts = ["Olso", "Oslo", "Osl", "Oslo", "bergen", "bergen"]
    assert names(densiscope.cluster(texts, metric="edit", eps=2, min_samples=2)) == [
        "Oslo",
        "bergen",
    ]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Annual_Income(k$)", "annual income"),
        ("MonthlyCharges", "monthly charges"),
        ("CASH_ADVANCE", "cash advance"),
        ("StreamingTV", "streaming TV"),
        ("pH", "pH"),
        ("Al2O3", "Al2O3"),
        ("R", "R"),
        ("(%)", "(%)"),
    ],
)
def test_column_names_as_words(name, words):
    assert plain_title(name) == words


def test_a_category_coded_0_is_not_named_as_an_absence():
    zones = [0] * 20 + [1] * 20 + [2] * 20
    frame = pl.DataFrame({"x": [10.0 * zone for zone in zones], "y": [1.5, 2] * 30, "class": zones})
    names = densiscope.cluster(frame, columns=["x", "y"], eps=1).clusters["name"].str.to_lowercase()
    assert names.str.contains("class 0").any() and not names.str.contains("no class").any()


def test_a_default_name_drops_the_commas_round_a_category():
    frame = pl.DataFrame({"x": [0.0] * 30 + [9.0] * 30, "source": [",nc,"] * 30 + [",us,"] * 30})
    names = densiscope.cluster(frame, columns=["source"], eps=0.5).clusters["name"]
    assert names[0].startswith("Source nc")
