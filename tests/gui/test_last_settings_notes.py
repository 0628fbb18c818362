"""The offer of the last settings says what it leaves out."""

from dataclasses import replace

ROWS = "x,y\n" + "".join(f"{x + step},0\n" for x in (0, 50, 100) for step in range(6))


def test_the_offer_says_that_edits_are_left_out_only_if_there_were_some(app):
    session = app.session
    app.open_text(ROWS, "first.csv")
    session.history.set_parameters({"eps": 2, "min_samples": 2})
    app.settle()
    session.history.change(replace(session.history.settings, edits="merge 0 1"))
    app.settle()
    session.document.set_modified(False)
    app.open_text(ROWS, "second.csv")
    assert "edits by hand apply only to that file" in session.offers.current.text
    session.offers.current.offer.accept()
    app.settle()
    assert session.runs.shown.run.result.cluster_count == 3
    session.document.set_modified(False)
    app.open_text(ROWS, "third.csv")
    assert "left out" not in session.offers.current.text
