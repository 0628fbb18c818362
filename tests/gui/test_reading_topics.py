"""A result on texts has named topics, typical texts and weak members, wherever it is read."""

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.cli import main

PARCELS = [
    "My parcel has not arrived",
    "The parcel arrived late",
    "Where is my parcel?",
    "Where is my parcel?",
    "The courier lost my parcel",
    "Still waiting for the parcel",
]
LOGINS = [
    "I forgot my password",
    "My password is refused",
    "Reset the password <b>now</b>",
    "A new password does not work",
    "Change my password",
    "Otters eat fish",
]
TEXTS = pl.DataFrame({"text": [*PARCELS, *LOGINS]})
SETTINGS = {"metric": "meaning", "algorithm": "kmeans", "n_clusters": 2}


@pytest.fixture
def result():
    return densiscope.cluster(TEXTS, **SETTINGS)


def test_the_cluster_table_has_different_typical_texts_and_the_stray_is_weak(result):
    parcels = result.clusters.filter(pl.col("cluster") == result.labels[0]).row(0, named=True)
    assert parcels["name"].startswith("Parcel")
    typical = {parcels["typical"], *(parcels[f"typical {place}"] for place in range(2, 6))}
    assert typical == set(PARCELS)
    assert np.flatnonzero(result.extras["weak"]).tolist() == [11]
    assert result.extras["typicality"].argmin() == 11


def test_a_text_that_is_moved_to_another_topic_becomes_weak(result):
    assert result.move([0], to=int(result.labels[6])).extras["weak"][0]


def test_a_title_and_a_body_are_read_together():
    frame = TEXTS.with_columns(title=pl.lit("Help"))
    found = densiscope.cluster(frame, columns=["title", "text"], **SETTINGS).clusters
    assert {name.split(",")[0] for name in found["name"]} == {"Parcel", "Password"}
    assert all(text.startswith("Help – ") for text in found["typical"])


def test_the_report_lists_the_texts_as_text(result, tmp_path):
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<li>Reset the password &lt;b&gt;now&lt;/b&gt;</li>" in page
    assert "1 text (8%) fitted the topic only loosely" in page


def test_exported_and_new_rows_have_their_topics_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TEXTS.write_csv("old.csv")
    pl.DataFrame({"text": ["Has my parcel been sent?", "Snow falls"]}).write_csv("new.csv")
    method = ["--metric", "meaning", "--algorithm", "kmeans", "--count", "2"]
    for output in ("rows.csv", "p.densiscope"):
        assert main(["cluster", "old.csv", *method, "-o", output]) == 0
    assert main(["predict", "p.densiscope", "new.csv", "-o", "labelled.csv"]) == 0
    old, new = pl.read_csv("rows.csv"), pl.read_csv("labelled.csv")
    assert old["cluster_name"][0].startswith("Parcel")
    assert old["weak"].arg_true().to_list() == [11]
    assert new["cluster_name"][0] == old["cluster_name"][0]
    assert new["weak"].to_list() == [False, True]


def test_the_window_lists_typical_texts_and_then_the_selected_ones(app, tmp_path):
    TEXTS.write_csv(tmp_path / "old.csv")
    method = ["--metric", "meaning", "--algorithm", "kmeans", "--count", "2"]
    project = tmp_path / "p.densiscope"
    assert main(["cluster", str(tmp_path / "old.csv"), *method, "-o", str(project)]) == 0
    app.menu("file.open", project)
    workspace = app.window.workspace
    assert (workspace.drawer, app.window.session.view.layout.view.kind) == ("texts", "embedding")

    def listed(name):
        app.settle()
        columns = workspace.panels["texts"].table.content.columns
        return next(each for each in columns if each.name == name).to_list()

    assert len(listed("text")) == 6
    assert "Otters eat fish" not in listed("text")
    app.window.session.selection.select(lambda: np.arange(12) >= 6)
    assert set(listed("text")) == set(LOGINS)
    assert (listed("text")[-1], listed("member")[-1]) == ("Otters eat fish", "weak")
    workspace.panels["texts"].table.selectRow(5)
    assert app.window.session.inspector.rows == (11,)
