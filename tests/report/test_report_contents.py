"""What the report says and in what order, as a page and as a workbook."""

import re
from datetime import datetime
from html import unescape

import numpy as np
import openpyxl
import polars as pl
import pytest

import densiscope
from densiscope.api import InputError
from densiscope.cli import main
from densiscope.describe import outlier_scores
from densiscope.storage.sample_data import SAMPLES
from densiscope_plugins.writers.tables import xlsx_workbook

FORMULA = '=HYPERLINK("x")'
SHOPS = pl.DataFrame(
    {
        "spend": [1.0, 1.1, 1.2, 1.3, 9.0, 9.1, 9.2, 30.0],
        "left": ["yes", "yes", "yes", "no", "no", "no", "no", "no"],
        "Long_column-name_without_spaces": [FORMULA] * 4 + ["<r>a</r>"] * 4,
        "day": [f"2024-01-0{day}" for day in range(1, 9)],
    }
)
SETTINGS = {"columns": "spend", "eps": 0.5, "min_samples": 2}
MEASURES = {"churn": "rate(\"left\" = 'yes')", "takings": "sum(spend) * 10000"}


def page_of(result, folder):
    result.report(folder / "out.html")
    return (folder / "out.html").read_text("utf-8")


def summary_of(result, folder):
    return unescape(" ".join(re.findall("<li>(.*?)</li>", page_of(result, folder))))


@pytest.fixture
def result():
    found = densiscope.cluster(SHOPS, **SETTINGS, measures=MEASURES)
    found.name_clusters({0: FORMULA})
    return found


def test_the_anomalies_among_many_texts_are_left_to_their_own_export(tmp_path, monkeypatch):
    names = pl.DataFrame({"name": ["Acme", "Acme", "Acme", "Quixotic", "Zebra"]})
    found = densiscope.cluster(names, metric="edit", eps=1, min_samples=2)
    assert "furthest from any cluster" in page_of(found, tmp_path)
    monkeypatch.setattr(outlier_scores, "_QUICK_SECONDS", 0)
    page = page_of(found, tmp_path)
    assert "export the anomalies" in page and "furthest from any cluster" not in page
    assert found.anomalies()["name"].to_list() == ["Quixotic", "Zebra"]


def test_findings_and_measures_come_first_and_the_method_last(result, tmp_path):
    page = page_of(result, tmp_path)
    marks = ["What was found", "75.0%", ">takings<", "<figure>", "Profiles</h2>", "Methods</h2>"]
    places = [page.index(each) for each in marks]
    assert places == sorted(places)
    assert page.rindex("<h2>") < places[-1]
    said = summary_of(result, tmp_path)
    assert said.startswith("2 clusters were found in 8 rows, based on spend. 1 row (12%) was left")
    assert f"The largest is “{FORMULA}” (cluster 0), with 4 rows (50%)." in said
    assert "from 75.0% in “=HYP" in said
    assert "down to 0.0% in “High spend" in said
    assert "For all rows it is 37.5%." in said


def test_a_title_cannot_wrap_inside_a_word(result, tmp_path):
    titles = re.findall("<th[ >].*?</th>", page_of(result, tmp_path))
    assert any("Long_column-name_without_spaces" in each for each in titles)
    for title in titles:
        assert not re.sub('<span class="word">[^<]*</span>|</?th[^>]*>', "", title).strip()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"noise": "assign"}, "1 row (12%) fitted no cluster at first, and was then assigned"),
        ({"edits": "merge 0 1"}, "By hand, clusters 0 and 1 were merged."),
        ({"edits": "move 8 to 1; move 1 to noise"}, "changed by hand, in 2 edits"),
        ({"eps": 0.01}, "No clusters were found in 8 rows"),
        ({"where": "spend < 20"}, "1 more row was excluded"),
        ({"measures": MEASURES, "rank_by": "takings"}, "Ranked by takings, the first is “High"),
    ],
)
def test_the_summary_says_what_was_done(tmp_path, settings, words):
    assert words in summary_of(densiscope.cluster(SHOPS, **SETTINGS | settings), tmp_path)


def test_summarised_rows(tmp_path):
    orders = pl.DataFrame({"buyer": np.repeat(list("abcd"), 3), "amount": [1.5] * 6 + [90.5] * 6})
    result = densiscope.cluster(orders, per="buyer", eps=1, min_samples=2)
    assert "12 rows were summarised as 4 rows, one for each buyer." in summary_of(result, tmp_path)
    result.report(tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert (book["Summarised rows"].max_row, book["Rows"].max_row) == (5, 13)


@pytest.mark.parametrize(("noise", "totals"), [("keep", 2), ("assign", 1)])
def test_the_workbook_has_a_line_for_the_noise_only_if_there_is_any(tmp_path, noise, totals):
    densiscope.cluster(SHOPS, **SETTINGS, noise=noise).report(tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book["Clusters"].max_row == book["Profiles"].max_row == 1 + 2 + totals


def test_weak_clusters_are_marked(tmp_path):
    rng = np.random.default_rng(0)
    blobs = rng.normal(size=(200, 2)) + np.repeat([[0], [50]], 100, axis=0)
    clear = densiscope.cluster(blobs, eps=4, min_samples=3)
    assert "Every cluster is stable" in summary_of(clear, tmp_path)
    assert ">weak<" not in page_of(clear, tmp_path)
    cut_from_noise = densiscope.cluster(rng.random((300, 2)), eps=0.05, min_samples=4)
    weak = int((cut_from_noise.stability() < 0.75).sum())
    assert f"{weak} clusters are weak" in summary_of(cut_from_noise, tmp_path)
    page = page_of(cut_from_noise, tmp_path)
    assert page.index(">weak<") < page.index("<figure>") < page.index("Hennig 2007")


def test_the_workbook_is_formatted_and_keeps_text_as_text(result, tmp_path):
    result.report(tmp_path / "out.xlsx", title="=1+1")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["Summary", "Clusters", "Profiles", "Rows", "Method"]
    for sheet in book:
        assert (sheet.freeze_panes, sheet["A1"].font.bold) == ("A2", True)
        assert not any(cell.data_type == "f" for row in sheet for cell in row)
    assert book["Summary"]["A1"].value == "=1+1"
    first = {title.value: cell for title, cell in zip(*book["Clusters"]["1:2"], strict=True)}
    assert first["name"].value == FORMULA
    assert book["Profiles"].column_dimensions["D"].width > len(first["profile"].value)
    assert (first["churn"].value, first["churn"].number_format) == (0.75, "0.0%")
    assert (first["takings"].value, first["takings"].number_format) == (
        pytest.approx(46_000),
        "#,##0",
    )
    rows = list(book["Rows"].values)
    assert rows[1][:3] == (1, "yes", FORMULA)
    assert rows[5][2] == "<r>a</r>"
    assert rows[5][-2].startswith("High spend")
    assert book["Rows"].column_dimensions["C"].width > len(SHOPS.columns[2])
    assert any("eps = 0.5" in detail for _, detail in book["Method"].values)


def test_default_names_do_not_replace_canonical_texts(tmp_path):
    firm = "The Long Established Company of Merchant Adventurers of the Northern Counties"
    frame = pl.DataFrame({"firm": [firm, firm, firm.upper(), "Bolt", "Crane"]})
    densiscope.cluster(frame, find="duplicates").report(tmp_path / "out.xlsx")
    titles, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx")["Rows"].values
    assert rows[2][titles.index("canonical")] == firm


def test_the_command_line_writes_the_workbook_with_typed_cells(tmp_path):
    SHOPS.write_csv(tmp_path / "shops.csv")
    flags = ["--columns", "spend", "--eps", "0.5", "--report", str(tmp_path / "out.xlsx")]
    assert main(["cluster", str(tmp_path / "shops.csv"), *flags]) == 0
    first = list(openpyxl.load_workbook(tmp_path / "out.xlsx")["Rows"].values)[2]
    assert (first[0], first[3]) == (1.1, datetime(2024, 1, 2))


def test_a_workbook_beyond_excels_limits_is_refused(result, tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx_workbook, "MAX_ROWS", 7)
    (tmp_path / "out.xlsx").write_text("kept")
    with pytest.raises(InputError, match="Excel holds 7 rows"):
        result.report(tmp_path / "out.xlsx")
    assert (tmp_path / "out.xlsx").read_text("utf-8") == "kept"


def test_the_report_speaks_in_the_words_of_the_goal(tmp_path):
    blended = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), ["age", "spend"])
    result = densiscope.cluster(blended, find="segments", segments=3)
    page = page_of(result, tmp_path)
    said = summary_of(result, tmp_path)
    assert "<h1>Segments</h1>" in page
    assert said.startswith("3 segments were found in 300 rows")
    assert "the borders between them are approximate" in said
    assert "cluster" not in said


def test_the_page_has_no_empty_column(tmp_path):
    stable = densiscope.cluster([[0.0]] * 30 + [[9.0]] * 30, eps=1, min_samples=2)
    tables = page_of(stable, tmp_path).partition("Scores</h2>")[0]
    assert ">stability<" in tables
    assert ">note<" not in tables


def test_the_plot_has_the_goals_colours_without_the_window(tmp_path):
    sample = next(each for each in SAMPLES if each.name == "Hotspots on a map")
    page = page_of(densiscope.cluster(sample.load(), find="hotspots"), tmp_path)
    assert "Rank by size, last to first" in page
