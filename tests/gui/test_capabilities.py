"""The window offers just what an algorithm declares."""

import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from densiscope.picture.drawing.style import FIRST_SHADE, Mark

FRIENDS = Path(__file__).parents[2] / "docs" / "examples" / "friends.py"
HALVES = """
import numpy as np
from densiscope.api import Algorithm, Result, hookimpl

def run(index):
    return Result(index.rows % 2, np.ones(len(index), bool), {"early": index.rows < 3})

def explain(question):
    yield f"Its row number, {question.row}, decided."

@hookimpl
def densiscope_algorithms():
    return [Algorithm("halves", run, parameters=(), explain=explain)]
"""


@pytest.fixture
def workspace(app, home):
    (home / "plugins").mkdir()
    shutil.copy(FRIENDS, home / "plugins")
    (home / "plugins" / "halves.py").write_text(HALVES)
    app.sample("19 points")
    app.menu("plugins.reload")
    return app.window.workspace


def offered(app):
    ids = "drawer.eps", "drawer.steps", "steps.show", "cluster.suggest"
    return {id for id in ids if app.window.commands[id].isEnabled()}


def test_friends_has_a_radius_but_no_landscape_or_steps(app, workspace):
    app.menu("drawer.eps")
    assert len(offered(app)) == 4
    app.choose(workspace.settings.algorithm_box, "friends")
    assert offered(app) == {"cluster.suggest"}
    assert (workspace.drawer, app.tabs) == ("", ["Clusters", "Rows", "Compare"])
    assert list(workspace.settings.main.editors) == ["eps", "min_size"]
    app.click(2, 2)
    assert "within eps" in workspace.details.why.text()
    app.click(3, 1, Qt.KeyboardModifier.ShiftModifier)
    assert workspace.details.why.text() == "(2,2) and (3,1) are both in cluster 0."


def test_an_algorithm_with_no_eps_explains_itself_and_gets_no_marks(app, workspace):
    app.choose(workspace.settings.algorithm_box, "halves")
    assert offered(app) == set()
    assert (workspace.area.plot.shown.codes >> 8 == Mark.CORE).all()
    app.click(3, 1)
    assert "Its row number, 1, decided." in workspace.details.why.text()
    app.choose(workspace.area.axes.colour, "early")
    assert (workspace.area.plot.shown.codes & 0xFF).tolist() == [255] * 3 + [FIRST_SHADE] * 16
