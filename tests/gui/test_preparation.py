"""Preparing rows in the window, the quick result, and the alternatives."""

import numpy as np
import polars as pl
import pytest
from PySide6.QtCore import Qt
from sklearn import datasets

import densiscope
from benchmarks import families
from densiscope.engine.reasons import Reason, Verdict
from densiscope.suggest import parameter_fitting

VISITS = "size,weight,shop,day\n" + "".join(
    f"{n % 2 * 10 + n / 100},{'' if n == 7 else 5 + n % 5 / 10},{'abc'[n % 3]},{day}\n"
    for n, day in enumerate(["2024-01-01"] * 30 + ["2024-01-21"] * 30)
)


def open_wine(app, settled=True):
    wine = datasets.load_wine()
    pl.DataFrame(wine.data, wine.feature_names).write_csv(app.folder / "wine.csv")
    app.window.documents.open(app.folder / "wine.csv")
    if settled:
        app.settle()


def test_a_wide_table_opens_on_its_embedding(app):
    seen, session = [], app.session
    session.runs.shown_changed.connect(
        lambda: session.runs.shown and seen.append(session.runs.shown.run.settings.reduce)
    )
    open_wine(app)
    assert seen == ["umap"]
    assert (len(session.runs.records), session.document.modified) == (1, False)
    assert session.view.layout.view.kind == "embedding"
    assert "proline" in session.notices.current.text
    form = app.window.workspace.settings.preparation
    assert (
        form.boxes["reduce"].currentData(),
        app.window.workspace.settings.units.isVisible(),
    ) == (
        "umap",
        True,
    )


def test_a_typed_eps_keeps_the_preparation_and_a_project_restores_it(app):
    open_wine(app)
    app.type("eps", "0.9")
    settings, labels = app.session.history.settings, app.session.runs.shown.run.result.labels
    assert (settings.reduce, settings.scale != "none") == ("umap", True)
    path = app.menu("file.save", "wine.densiscope")
    app.sample("Moons")
    app.menu("file.open", path.name)
    assert app.session.history.settings == settings
    app.menu("cluster.run")
    assert (app.session.runs.shown.run.result.labels == labels).all()


def test_a_choice_is_kept_undone_and_can_be_left_open_again(app):
    open_wine(app)
    form, history = app.window.workspace.settings.preparation, app.session.history
    app.choose(form.boxes["reduce"], "none")
    assert (history.settings.reduce, app.session.view.layout.view.kind != "embedding") == (
        "none",
        True,
    )
    app.menu("edit.undo")
    assert app.session.runs.shown.run.settings.reduce == "umap"
    app.choose(form.boxes["reduce"], "pca")
    app.choose(form.boxes["reduce"], "")
    assert app.session.runs.shown.run.settings.reduce == "umap"


def test_gaps_groups_time_and_the_least_size(app):
    app.open_text(VISITS)
    app.type("eps", "1")
    app.type("min_samples", "2")
    panel = app.window.workspace.settings
    form, runs = panel.preparation, app.session.runs
    assert [form.boxes["gaps"].itemText(at) for at in (0, 1)] == ["Exclude 1 row", "Fill 1 row"]
    app.choose(form.boxes["gaps"], "fill")
    assert runs.shown.sizes.tolist() == [30, 30]
    app.choose(form.boxes["by"], "shop")
    assert runs.shown.sizes.tolist() == [10] * 6
    app.choose(form.boxes["by"], None)
    app.choose(form.boxes["time"], "day")
    assert runs.shown.sizes.tolist() == [15] * 4
    form.forms["time_eps"].editors["time_eps"].entered.emit("3w")
    app.settle()
    assert (len(runs.shown.sizes), form.forms["time_eps"].editors["time_eps"].text()) == (2, "21")
    app.choose(form.boxes["gaps"], "exclude")
    panel.further.forms["least_size"].editors["least_size"].entered.emit("30")
    app.settle()
    assert runs.shown.sizes.tolist() == [30]
    app.session.inspector.pick(1)
    app.settle()
    assert "its cluster has 29 rows" in " ".join(app.session.inspector.explanation.sentences)


def test_what_does_not_apply_is_absent(app):
    app.sample("Moons")
    app.window.workspace.settings.folds["preparation"].button.click()
    form = app.window.workspace.settings.preparation
    assert [
        box.isVisible()
        for box in (
            form.boxes["gaps"],
            form.boxes["scale"],
            form.boxes["reduce"],
            form.boxes["time"],
        )
    ] == [
        False,
        True,
        False,
        False,
    ]


def test_no_groups_is_said(app):
    pl.DataFrame(np.random.default_rng(0).normal(size=(300, 8))).write_csv(app.folder / "none.csv")
    app.menu("file.open", "none.csv")
    assert app.session.notices.current.text.startswith("No groups were found")
    assert len(app.session.runs.shown.sizes) == 1


def test_one_click_adopts_an_alternative(app):
    points = families.make(families.crowded_blobs, 0)[0]
    pl.DataFrame(points, ["a", "b"]).write_csv(app.folder / "blobs.csv")
    app.menu("file.open", "blobs.csv")
    app.window.workspace.settings.others.click()
    app.settle()
    found, first = list(app.session.alternatives.found), app.session.runs.shown
    cards = app.window.workspace.panels["alternatives"].cards[: len(found)]
    assert len(cards) > 1
    assert all(card.isVisible() and not card.icon().isNull() for card in cards)
    assert cards[0].isChecked()
    cards[1].click()
    app.settle()
    assert [card.isChecked() for card in cards[:2]] == [False, True]
    assert app.session.alternatives.found == found
    app.menu("cluster.run")
    assert app.session.runs.shown.repeats(found[1].record)
    app.menu("edit.undo")
    assert app.session.runs.shown is first


def test_a_quick_result_that_was_cancelled_or_saved_does_not_pass_for_the_final_one(
    app, monkeypatch
):
    session, path = app.session, app.folder / "moons.npy"
    np.save(path, datasets.make_moons(30_000, noise=0.15, random_state=0)[0])
    monkeypatch.setattr(parameter_fitting, "_MOST_ROWS_TO_WAIT_FOR", 20_000)

    def cancel():
        if session.jobs.is_running("refine"):
            session.jobs.changed.disconnect(cancel)
            session.runner.cancel()

    session.jobs.changed.connect(cancel, Qt.ConnectionType.QueuedConnection)
    app.window.documents.open(path)
    app.settle()
    assert session.runs.shown.run.reason.verdict == Verdict.UNCHECKED
    assert session.notices.current.offer.label == "Try it"
    app.menu("file.open", app.menu("file.save", "quick.densiscope").name)
    assert session.runs.shown.run.reason == Reason()


def test_the_alternatives_follow_the_metrics_parameters(app):
    app.sample("Varied densities")
    app.session.history.set_metric("minkowski")
    app.window.workspace.settings.others.click()
    app.settle()
    app.type("p", "1")
    assert {each.record.asked.parameters["p"] for each in app.session.alternatives.found} == {1}


@pytest.mark.parametrize(
    ("noise", "first_reason"), [(0.15, Reason(Verdict.UNCHECKED)), (0.05, Reason())]
)
def test_many_rows_get_a_quick_result_which_is_final_if_it_passes_the_check(
    app, tmp_path, monkeypatch, noise, first_reason
):
    moons = datasets.make_moons(30_000, noise=noise, random_state=0)[0]
    np.save(path := tmp_path / "moons.npy", moons)
    monkeypatch.setattr(parameter_fitting, "_MOST_ROWS_TO_WAIT_FOR", 20_000)
    runs, reasons = app.session.runs, []
    runs.shown_changed.connect(lambda: runs.shown and reasons.append(runs.shown.run.reason))
    app.window.documents.open(path)
    app.settle()
    assert (reasons[0], runs.shown.run.reason, len(runs.records)) == (first_reason, Reason(), 1)
    assert np.array_equal(runs.shown.run.result.labels, densiscope.cluster(moons).labels)
