"""Segments, on generated customers whose kinds are known."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import densiscope
from densiscope.api import InputError, Table
from densiscope.engine.settings import UNCHOSEN
from densiscope.engine.table_pipeline import Pipeline
from densiscope.goals.goal_changes import with_choices_noted
from densiscope.goals.planning import planned
from densiscope.host.registry import Registry
from densiscope.storage.sample_customers import shop_customers
from densiscope_plugins.transforms.balancing import fit

CUSTOMERS = shop_customers(600)


def plan_for(frame, **settings):
    pipeline = Pipeline(Table.from_frame(frame), Registry(third_party=False))
    return pipeline, pipeline.settle(planned(pipeline, replace(UNCHOSEN, **settings)))


def assert_usable(labels):
    assert labels.min() == 0
    shares = np.bincount(labels) / len(labels)
    assert 3 <= len(shares) <= 8
    assert 0.02 <= shares.min() <= shares.max() <= 0.6


def purchases():
    random = np.random.default_rng(0)
    who = np.arange(200).repeat(random.geometric(0.25, 200))
    days = np.datetime64("2024-01-01") + random.integers(0, 365, len(who))
    amount = random.lognormal(3, 1, len(who)).round(2)
    return pl.DataFrame({"customer_id": who, "date": days, "amount": amount})


def blobs(count=450):
    kind = np.arange(count) % 3
    points = np.random.default_rng(0).normal(np.eye(3)[kind] * 12)
    return pl.DataFrame(points, ["a", "b", "c"], orient="row"), kind


def test_customers_open_on_segments_with_every_row_placed_and_the_outcome_measured():
    result = densiscope.cluster(CUSTOMERS)
    assert result.settings["find"] == "segments"
    assert result.cluster_count == 4
    assert_usable(result.labels)
    assert "channel" in result.settings["columns"]
    assert "churned" not in result.settings["columns"]
    left = CUSTOMERS.cells["churned"].to_numpy()
    rates = [left[result.labels == label].mean() for label in range(4)]
    assert result.clusters["churned rate"].to_list()[:4] == pytest.approx(rates)
    assert (
        densiscope.cluster(CUSTOMERS, **result.settings).labels.tolist() == result.labels.tolist()
    )


@pytest.mark.parametrize("keyword", ["count", "segments"])
def test_the_number_of_segments_is_honoured(keyword):
    assert densiscope.cluster(CUSTOMERS, find="segments", **{keyword: 6}).cluster_count == 6


@pytest.mark.parametrize("values", [(0, 1), ("Attrited", "Existing"), ("Yes", "No")])
def test_an_outcome_of_any_type_is_a_rate(values):
    left = CUSTOMERS.cells["churned"].to_numpy()
    frame = CUSTOMERS.cells.drop("churned").with_columns(
        Attrition_Flag=pl.Series([values[int(each)] for each in left])
    )
    settings = densiscope.cluster(frame, find="segments").settings
    assert "Attrition_Flag" not in settings["columns"]
    assert [formula[:5] for formula in settings["measures"].values()] == ["rate("]


def test_purchases_become_one_row_a_customer_and_stay_so_when_columns_are_chosen():
    pipeline, settings = plan_for(purchases())
    assert (settings.find, settings.per) == ("segments", "customer_id")
    changed = with_choices_noted(settings, replace(settings, columns=("count", "total_amount")))
    again = pipeline.settle(planned(pipeline, changed))
    assert (again.per, again.columns) == ("customer_id", ("count", "total_amount"))


@pytest.mark.parametrize("given", [{}, {"per": "customer_id"}])
def test_a_filter_acts_on_the_purchases(given):
    result = densiscope.cluster(purchases(), find="segments", where="amount > 10", **given)
    assert result.settings["per"] == "customer_id"
    is_kept = purchases()["amount"] > 10
    assert (result.labels >= 0).tolist() == is_kept.to_list()
    customers = purchases().with_columns(label=result.labels).filter(is_kept).unique("customer_id")
    assert_usable(customers["label"].to_numpy())


@pytest.mark.parametrize(
    ("name", "origin"), [("Dt_Customer", np.datetime64("2024-01-01")), ("Months as customer", 1)]
)
def test_a_repeating_fact_about_the_customer_is_no_key(name, origin):
    values = origin + np.random.default_rng(0).integers(60, size=len(CUSTOMERS))
    frame = CUSTOMERS.cells.with_columns(pl.Series(name, values), amount=pl.col("basket"))
    settings = plan_for(frame)[1]
    assert (settings.find, settings.per) == ("segments", None)


def test_a_few_rows_get_the_fewest_segments():
    frame = pl.DataFrame(np.eye(6).repeat(4, axis=0) + np.arange(24)[:, None] / 1000)
    assert densiscope.cluster(frame, "kmeans", find="segments").cluster_count == 3


def test_the_order_of_the_rows_does_not_matter():
    forward = densiscope.cluster(CUSTOMERS).labels
    backward = densiscope.cluster(Table.from_frame(CUSTOMERS.cells.reverse())).labels
    assert adjusted_rand_score(forward, backward[::-1]) == 1


def test_a_random_flag_and_an_outlier_do_not_change_the_segments():
    frame, kind = blobs()
    frame = frame.with_columns(late=np.random.default_rng(1).integers(2, size=len(frame)))
    frame[0, "a"] = 1e9
    assert adjusted_rand_score(densiscope.cluster(frame, find="segments").labels, kind) > 0.98


def test_density_is_used_where_there_are_gaps_and_the_note_says_where_there_are_none():
    _, apart = plan_for(blobs()[0], find="segments")
    assert (apart.algorithm, apart.noise, apart.planning.note) == ("dbscan", "assign", "gaps")
    blob = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), ["a", "b", "c"])
    _, whole = plan_for(blob, find="segments")
    assert (whole.algorithm, whole.planning.note) == ("kmeans", "convenient")


def test_a_column_that_the_segments_would_copy_is_left_out():
    frame, kind = blobs()
    frame = frame.with_columns(plan=np.array(["basic", "plus", "gold"])[kind])
    assert densiscope.cluster(frame, find="segments").settings["columns"] == ["a", "b", "c"]


def test_plain_measurements_stay_on_groups():
    assert plan_for(blobs()[0])[1].find == "groups"


def test_a_table_with_nothing_to_go_by_is_refused():
    with pytest.raises(InputError, match="none here varies"):
        densiscope.cluster(pl.DataFrame({"a": [1.5] * 30}), find="segments")


def test_balanced_scaling_tames_tails_and_flags_and_can_be_undone():
    random = np.random.default_rng(0)
    points = np.column_stack(
        [random.lognormal(0, 2, 500), random.normal(size=500), 5.0 * (random.random(500) < 0.05)]
    )
    points[0, 1] = -1e4
    fitted = fit(points)
    scaled = fitted.apply(points)
    assert np.abs(scaled[1:]).max() < 4
    assert -14 < scaled[0, 1] < -4
    assert set(scaled[:, 2]) == {0, 1}
    np.testing.assert_allclose(fitted.invert(scaled), points, atol=1e-8)


def test_told_the_count_measurements_are_parted_by_their_own_shapes():
    points, species = load_iris(return_X_y=True)
    result = densiscope.cluster(pl.DataFrame(points), find="segments", count=3)
    assert result.settings["algorithm"] == "mixture"
    assert adjusted_rand_score(species, result.labels) > 0.85
    repeated = densiscope.cluster(pl.DataFrame(points), **result.settings)
    assert repeated.labels.tolist() == result.labels.tolist()


@pytest.mark.parametrize(
    ("name", "values", "measured"),
    [
        ("Customer Status", ("Stayed", "Churned", "Joined"), "Churned"),
        ("loan_status", ("Fully Paid", "Charged Off", "Current"), "Charged Off"),
        ("Response", ("no", "maybe", "yes"), "yes"),
    ],
)
def test_an_outcome_with_several_values_is_a_rate(name, values, measured):
    codes = np.where(np.arange(len(CUSTOMERS)) % 20, CUSTOMERS.cells["churned"].to_numpy(), 2)
    frame = CUSTOMERS.cells.drop("churned").with_columns(pl.Series(name, np.array(values)[codes]))
    result = densiscope.cluster(frame, find="segments")
    assert name not in result.settings["columns"]
    rate = np.mean((frame[name] == measured).to_numpy()[result.labels == 0])
    assert result.clusters[f"{name} {measured} rate"][0] == pytest.approx(rate)


def test_one_time_buyers_are_parted_into_the_new_and_the_lapsed():
    random = np.random.default_rng(0)
    who = np.arange(1000).repeat(np.where(np.arange(1000) < 750, 1, random.integers(2, 9, 1000)))
    days, quantity = random.integers(0, 730, len(who)), random.geometric(0.4, len(who))
    amount = (quantity * random.lognormal(3, 0.3, len(who))).round(2)
    dates = np.datetime64("2024-01-01") + days
    log = pl.DataFrame({"customer_id": who, "date": dates, "quantity": quantity, "amount": amount})
    result = densiscope.cluster(log, find="segments")
    assert result.settings["columns"] == ["count", "days_since_last", "total_amount"]
    labels, days = result.labels[who < 750], days[who < 750]
    assert not set(labels[days < 120]) & set(labels[days > 610])


def test_a_survey_with_no_numbers_opens_on_segments():
    random = np.random.default_rng(0)
    answers = {f"q{n}": random.choice(["Never", "Rarely", "Often"], 200) for n in range(6)}
    flags = {f"has {each}": random.random(200) < 0.5 for each in ("car", "pet")}
    assert plan_for(pl.DataFrame(answers | flags))[1].find == "segments"


def test_a_yes_or_no_question_is_named_with_its_answer():
    answers = np.arange(200) % 2
    ages = np.random.default_rng(0).normal(40, 0.1, 200)
    frame = pl.DataFrame({"Do you gamble?": np.array(["No", "Yes"])[answers], "age": ages})
    result = densiscope.cluster(frame, "kmeans", columns=frame.columns, scale="none", count=2)
    assert set(result.clusters["name"]) == {"Do you gamble? No", "Do you gamble? Yes"}


def test_a_log_with_no_amount_opens_on_segments():
    settings = plan_for(purchases().drop("amount"))[1]
    assert (settings.find, settings.columns) == ("segments", ("count", "days_since_last"))


@pytest.mark.parametrize(
    ("spread", "beside", "goal"),
    [
        ("lognormal", {}, "segments"),
        ("normal", {"name": [f"Town {row}" for row in range(200)]}, "segments"),
        ("normal", {}, "groups"),
        ("lognormal", {"species": ["a", "b"] * 100}, "groups"),
    ],
)
def test_records_open_on_segments_and_measurements_on_groups(spread, beside, goal):
    values = getattr(np.random.default_rng(0), spread)(size=(6, 200))
    assert plan_for(pl.DataFrame(dict(zip("abcdef", values, strict=True)) | beside))[1].find == goal


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"algorithm": "hdbscan", "parameters": {}}, ""),
        ({"parameters": {"eps": 9.0}}, ""),
        ({"scale": "log"}, ""),
        ({"least_size": 3}, "gaps"),
    ],
)
def test_the_note_goes_when_the_user_overrules_the_method(change, note):
    pipeline, settings = plan_for(blobs()[0], find="segments")
    changed = with_choices_noted(settings, replace(settings, **change))
    assert planned(pipeline, changed).planning.note == note


def test_an_eps_of_the_users_own_is_kept():
    result = densiscope.cluster(CUSTOMERS, find="segments", eps=0.7)
    assert (result.settings["algorithm"], result.settings["eps"]) == ("dbscan", 0.7)
    assert result.labels.min() == 0


@pytest.mark.parametrize("repeat", [pl.col("basket").rank() // 130, pl.col("basket") * 0.05])
def test_a_column_that_only_repeats_another_is_left_out(repeat):
    frame = CUSTOMERS.cells.with_columns(repeat=repeat)
    columns = densiscope.cluster(frame, find="segments").settings["columns"]
    assert ("basket" in columns, "repeat" in columns) == (True, False)


def test_a_score_is_kept_and_not_the_rank_before_it():
    frame = CUSTOMERS.cells.select(pl.col("basket").rank().alias("sales rank"), pl.all())
    columns = densiscope.cluster(frame, find="segments").settings["columns"]
    assert ("basket" in columns, "sales rank" in columns) == (True, False)


def test_two_odd_rows_of_a_small_table_are_no_segment():
    frame, kind = blobs(78)
    frame = pl.concat([frame, pl.DataFrame({"a": [12.0, 12.5], "b": 0.0, "c": -12.0})])
    labels = densiscope.cluster(frame, "kmeans", find="segments").labels
    assert labels.max() == 2
    assert adjusted_rand_score(kind, labels[:78]) == 1
