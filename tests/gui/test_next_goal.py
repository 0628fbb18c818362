"""The offer that follows "No groups"."""

import numpy as np


def test_no_groups_offers_segments(app):
    rows = np.random.default_rng(0).normal(size=(300, 2))
    app.open_text("\n".join(["x,y", *(f"{x:.3f},{y:.3f}" for x, y in rows)]))
    notice = app.session.notices.current
    assert notice.text.startswith("No groups were found")
    assert notice.offer.label == "Find segments"
    notice.offer.accept()
    app.settle()
    assert app.session.history.settings.find == "segments"
    assert app.session.runs.shown.run.result.cluster_count >= 3
