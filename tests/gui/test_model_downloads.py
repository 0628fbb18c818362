"""The window asks before it downloads a model. The hub is a server of the test's own."""

import shutil
from dataclasses import replace

from PySide6.QtWidgets import QFileDialog

from densiscope.engine.settings import Settings
from mock_hub import CSV

BY_MEANING = Settings(
    metric="meaning", columns=("text",), parameters={"eps": 0.15, "min_samples": 2}
)
LABELS = [0, 0, 0, 1, 1, 1]


def compare_by_meaning(app, **parameters):
    app.open_text(CSV)
    app.session.history.change(replace(BY_MEANING, parameters=BY_MEANING.parameters | parameters))
    app.settle()


def test_it_asks_can_be_cancelled_and_tries_again(app, hub, home, qtbot):
    compare_by_meaning(app)
    question = app.message
    assert "one download of 1 MB from 127.0.0.1" in question and not hub.requests

    hub.may_finish.clear()
    app.banner.offer.click()
    progress = app.session.jobs.progress
    qtbot.waitUntil(lambda: bool(progress.fraction), timeout=60_000)
    assert progress.stage == "Downloading the English model, 1 MB"
    app.session.runner.cancel()
    app.settle()
    assert app.message == question and not list((home / "models").iterdir())

    hub.may_finish.set()
    hub.is_up = False
    app.banner.offer.click()
    app.settle()
    assert "Check the connection" in app.message and app.banner.offer.text() == "Try again"

    hub.is_up = True
    app.banner.offer.click()
    app.settle()
    assert app.session.runs.shown.run.settings.metric == "meaning" and app.labels == LABELS


def test_a_project_opens_and_runs_again_without_its_model(app, hub, home, tmp_path):
    compare_by_meaning(app, model="english")
    app.banner.offer.click()
    app.settle()
    project = app.menu("file.save", "texts.densiscope")
    shutil.rmtree(home / "models")
    (home / "vectors.sqlite").unlink()
    hub.requests.clear()

    app.open_text("x,y\n1,2\n3,4\n", "other.csv")
    app.menu("file.open", project.name)
    assert app.labels == LABELS and app.session.view.layout and "download" not in app.message
    app.type("eps", "1.9")
    assert app.labels == [0] * 6 and not hub.requests


def test_a_folder_is_chosen_from_the_list_of_models(app, hub, monkeypatch):
    compare_by_meaning(app)
    box = app.editor("model")
    from_folder = box.itemData(box.findText("From a folder…"))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: "")
    app.choose(box, from_folder)
    assert box.currentText() == "Automatic"
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(hub.folder))
    app.choose(box, from_folder)
    assert box.currentText() == "hub" and app.labels == LABELS
    assert "download" not in app.message and not hub.requests
