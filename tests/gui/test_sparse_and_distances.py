"""Sparse matrices and distance matrices in the window."""

import numpy as np
from scipy import sparse

from densiscope.gui.views.drawers import DRAWERS
from index.test_sparse import documents, hashed
from readers.test_matrices import FRAME, GROUPS, SQUARE


def show_everything_and_reopen(app):
    """Returns the kind of the plot."""
    for drawer in DRAWERS:
        if drawer.suits(app.session):
            app.menu(f"drawer.{drawer.id}")
    labels, layout = list(app.labels), app.session.view.layout
    app.click(layout.x[0], layout.y[0])
    assert "within eps" in app.window.workspace.details.why.text()
    saved = app.menu("file.save", "a.densiscope")
    app.sample("19 points")
    app.menu("file.open", saved)
    assert list(app.labels) == labels
    assert np.allclose(app.session.view.layout.x, layout.x)
    return layout.view.kind


def test_a_sparse_matrix(app):
    sparse.save_npz(app.folder / "a.npz", hashed(documents(48)[0]))
    app.menu("file.open", "a.npz")
    assert app.session.runs.shown.run.settings.metric == "cosine"
    assert max(app.labels) == 2
    assert show_everything_and_reopen(app) == "components"


def test_a_table_of_distances(app):
    app.open_text(FRAME.to_csv())
    assert list(app.labels) == GROUPS
    assert show_everything_and_reopen(app) == "distances"


def test_a_graph(app):
    sparse.save_npz(app.folder / "a.npz", sparse.csr_array(np.where(SQUARE < 3, SQUARE, 0)))
    app.menu("file.open", "a.npz")
    app.choose(app.window.workspace.settings.metric_box, "precomputed")
    assert list(app.labels) == GROUPS
    assert show_everything_and_reopen(app) == "distances"


def test_a_reduced_matrix_can_be_shown_on_its_principal_components(app):
    sparse.save_npz(app.folder / "rows.npz", sparse.random(20, 30_000, 0.02, "csr", random_state=0))
    app.menu("file.open", "rows.npz")
    assert app.session.document.table.matrix_column
    app.session.history.set("reduce", "pca", app.session.document.table)
    app.settle()
    assert app.session.view.layout.view.kind == "embedding"
    app.choose(app.window.workspace.area.axes.kind, "components")
    assert app.session.view.layout.view.kind == "components"
