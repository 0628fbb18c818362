"""The goal of duplicates finds records of the same thing, with no settings."""

import numpy as np
import polars as pl
import pytest

import densiscope
from benchmarks import messy_records
from benchmarks.duplicates import pair_f1
from densiscope.api import InputError

CHINESE = """公司 北京华信科技有限公司 北京华为科技有限公司 北京中信科技有限公司
北京中远科技有限公司 北京华信科技 华信科技(北京)有限公司 上海绿叶食品有限公司 上海绿叶食品"""
FIRMS = ["KESTREL FOODS LTD", "Kestrel Foods Ltd", "Kestral Foods", "Heron Bank", "Lynx Motors"]
CANONICAL = ["Kestrel Foods Ltd"] * 3 + FIRMS[3:]


@pytest.fixture
def opened(tmp_path):
    def read(columns):
        pl.DataFrame(columns).write_csv(tmp_path / "list.csv")
        return densiscope.read_table(tmp_path / "list.csv")

    return read


def compared_columns(table):
    settings = densiscope.cluster(table, find="duplicates").settings
    return settings["columns"][: len(settings["columns"]) - settings.get("must_agree", 0)]


def test_accents_and_word_order_do_not_count(opened):
    table = opened({"name": ["Café Été", "Cafe Ete", "Nord Hotel", "Hotel Nord", "Zebra"]})
    assert densiscope.cluster(table).labels.tolist() == [0, 0, 1, 1, -1]


def test_chinese_firms_that_share_a_city_and_a_trade_stay_apart(opened):
    header, *names = CHINESE.split()
    assert densiscope.cluster(opened({header: names})).labels.tolist() == [
        0,
        -1,
        -1,
        -1,
        0,
        0,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("make", "columns"),
    [
        (messy_records.firms, ["name"]),
        (messy_records.chinese_firms, ["name"]),
        (messy_records.people, ["first name", "last name", "address"]),
    ],
)
def test_generated_lists_are_matched_in_any_order_of_their_rows(opened, make, columns):
    frame = make(3500, seed=7)
    result = densiscope.cluster(opened(frame))
    assert (result.settings["find"], result.settings["columns"]) == ("duplicates", columns)
    assert pair_f1(frame["class"], result.labels) > 0.9
    backward = densiscope.cluster(opened(frame.reverse())).labels[::-1]
    assert pair_f1(np.where(backward < 0, -1 - np.arange(3500), backward), result.labels) == 1


def test_ids_answers_and_unrelated_columns_are_not_compared(opened):
    frame = messy_records.firms(600)
    truth = frame["class"]
    table = opened(
        {
            "ref": "A-" + truth.cast(str),
            "salesman": messy_records.people(600)["last name"],
            "vendor": frame["name"],
            "true vendor": frame.select(pl.col("name").first().over("class")).to_series(),
            "site": messy_records.people(900)["address"].gather(truth),
            "country": pl.Series(["France", "Spain"]).gather(truth % 2),
        }
    )
    assert densiscope.cluster(table).settings["columns"] == ["vendor", "site"]


@pytest.mark.parametrize(
    "columns",
    [
        {"text": [f"how do I get my card number {n} back" for n in range(9)]},
        {"标题": [f"今年第{n}批高校毕业生就业形势总体保持稳定向好" for n in range(9)]},
        {"name": FIRMS, "sales": [1.5, 2.5, 9.5, 3.5, 4.5]},
        {"colour": ["red", "blue"] * 10, "shape": ["round"] * 10 + ["flat"] * 10},
    ],
)
def test_sentences_measurements_and_categories_open_on_another_goal(opened, columns):
    assert densiscope.cluster(opened(columns)).settings.get("find") != "duplicates"


def test_a_list_of_payments_opens_on_duplicates_if_its_names_are_messy(opened):
    frame = messy_records.firms(600)
    amounts = np.random.default_rng(0).gamma(2, 50, 600)
    tidy = frame.select(pl.col("name").first().over("class")).to_series()
    tables = (opened({"payee": names, "amount": amounts}) for names in (frame["name"], tidy))
    goals = [densiscope.cluster(table).settings.get("find") for table in tables]
    assert [goal == "duplicates" for goal in goals] == [True, False]


def test_a_table_with_no_text_is_refused_unless_columns_are_chosen(opened):
    table = opened({"phone": [5550142, 5550142, 5550143], "x": [1.5, 2.5, 3.5]})
    with pytest.raises(InputError, match="needs a column of text"):
        densiscope.cluster(table, find="duplicates")
    result = densiscope.cluster(table, find="duplicates", columns=["phone"])
    assert result.labels.tolist() == [0, 0, -1]


def test_a_strict_match_joins_fewer(opened):
    table = opened({"name": ["Kestrel Mfg", "Kestrel Manufacturing", "Heron"]})
    results = (densiscope.cluster(table, find="duplicates", match=m) for m in ("strict", "usual"))
    assert [each.cluster_count for each in results] == [0, 1]


def test_different_people_with_look_alike_names_stay_apart(opened):
    people = messy_records.people(1200)
    lasts = people["last name"].unique().sort()
    names = [f"{first} {last}" for first in ("Christina", "Christine") for last in lasts[:90:9]]
    names += [f"{a} {b}" for a, b in zip(people["first name"][:99], lasts[100:199], strict=True)]
    table = opened({"name": names})
    assert densiscope.cluster(table, find="duplicates", match="loose").cluster_count == 10
    assert densiscope.cluster(table).cluster_count == 0


def test_a_lone_look_alike_in_a_long_tidy_list_is_another_thing(opened):
    tidy = messy_records.people(3000)["last name"].str.to_titlecase().unique().sort()[::3]
    names = ["Kestrel Foods", "Kestral Foods"]
    short, long = (opened({"name": [*names, *(tidy[:count] + " Bank")]}) for count in (9, 400))
    assert densiscope.cluster(short).labels[:2].tolist() == [0, 0]
    assert densiscope.cluster(long).labels[:2].tolist() == [-1, -1]


def test_long_titles_are_compared_and_not_a_category_beside_them(opened):
    titles = [f"A pack of {n} jars that you can use to store your dry food" for n in range(60)]
    assert compared_columns(opened({"state": ["PA", "NY", "CA"] * 20, "title": titles})) == [
        "title"
    ]


def test_a_contact_and_a_lawyer_are_not_part_of_a_firms_name(opened):
    frame, people = messy_records.firms(600), messy_records.people(900)
    lawyers = messy_records.firms(900, seed=1)["name"]
    columns = {
        "employer": frame["name"],
        "contact last": people["last name"].gather(frame["class"]),
        "law firm": lawyers.gather(frame["class"]),
    }
    assert compared_columns(opened(columns)) == ["employer"]


def test_beside_an_address_no_other_column_is_compared(opened):
    frame, people = messy_records.firms(600), messy_records.people(900)
    address, job = (people[name].gather(frame["class"]) for name in ("address", "last name"))
    table = opened({"employer": frame["name"], "address": address, "job": job})
    assert densiscope.cluster(table).settings["columns"] == ["employer", "address"]


def test_an_address_column_that_holds_towns_is_not_compared(opened):
    frame = messy_records.firms(600)
    towns = messy_records.people(900)["last name"].gather(frame["class"])
    table = opened({"company": frame["name"], "location address": towns})
    assert compared_columns(table) == ["company"]


@pytest.mark.parametrize("heading", ["city", "director"])
def test_namesakes_in_a_register_are_told_apart_by_another_column(opened, heading):
    names = messy_records.firms(200, repeated=0)["name"].to_list()
    places = messy_records.people(900)["last name"].unique().sort().to_list()[:100] * 2
    table = opened({"name": names + names[:12], heading: places + places[50:61] + places[11:12]})
    labels = densiscope.cluster(table, find="duplicates").labels
    assert np.flatnonzero(labels >= 0).tolist() == [11, 211]


def test_a_column_that_differs_between_duplicates_need_not_agree(opened):
    frame = messy_records.firms(600)
    table = opened({"payee": frame["name"], "city": messy_records.people(600)["last name"]})
    assert densiscope.cluster(table, find="duplicates").settings["columns"] == ["payee"]


def test_of_two_columns_of_names_the_messy_one_is_cleaned(opened):
    people = messy_records.people(600)
    tidy = people["first name"] + " " + people["last name"]
    table = opened({"filer name": tidy, "sponsor": messy_records.firms(600)["name"]})
    assert compared_columns(table) == ["sponsor"]


def test_a_groups_default_name_is_its_canonical_name(opened):
    result = densiscope.cluster(
        opened({"name": ["KESTRAL FOODS", FIRMS[0], FIRMS[1] + ",", "Lynx"]})
    )
    assert result._origin.findings.profiles.names.texts.to_list() == ["Kestrel Foods Ltd"]


def test_a_slip_that_two_groups_share_is_not_their_name(opened):
    right = ["Zephyr Foods Ltd", "Zephyr Mining Ltd"]
    names = [*right, *map(str.upper, right), "Zepyr Foods Ltd.", "Zepyr Mining Ltd."]
    result = densiscope.cluster(opened({"name": names}), find="duplicates")
    assert sorted(result.clusters["name"]) == right


def test_new_records_are_matched(opened):
    result = densiscope.cluster(opened({"name": FIRMS}))
    assert result.predict(["Foods, Kestrell (Inc.)", "Kestrel Mining"]).tolist() == [0, -1]


def test_exports_have_the_canonical_name(opened, command, tmp_path):
    table, source, out = opened({"name": FIRMS}), tmp_path / "list.csv", tmp_path / "out.csv"
    project, new = tmp_path / "list.densiscope", tmp_path / "new.csv"
    settings = densiscope.cluster(table).settings
    assert densiscope.cluster(table, **settings).settings == settings
    command("cluster", source, "-o", project)
    for arguments in ([source], [project], [source, "--like", project]):
        assert command("cluster", *arguments, "-o", out)[0] == 0
        assert pl.read_csv(out)["canonical"].to_list() == CANONICAL
        out.unlink()
    (tmp_path / "again.csv").write_bytes(source.read_bytes())
    batch = source, tmp_path / "again.csv", "--like", project, "-o", f"{tmp_path}/all/"
    assert command("cluster", *batch)[0] == 0
    written = [pl.read_csv(path) for path in (tmp_path / "all").glob("again*")]
    assert written[0]["canonical"].to_list() == CANONICAL
    new.write_text("name\nkestrel foods inc\nOkapi\n")
    command("predict", project, new, "-o", out)
    assert pl.read_csv(out)["canonical"].to_list() == ["Kestrel Foods Ltd", "Okapi"]
    command("cluster", source, "--find", "groups", "-o", out)
    assert "canonical" not in pl.read_csv(out)
