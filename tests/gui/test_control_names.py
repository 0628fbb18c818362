"""The window names a setting by its control, where Python and the command line use its keyword."""

import pytest

from densiscope.api import InputError, Table
from densiscope.gui.state.control_names import with_control_names


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Set `metric` to `gower`.", "Set “Distance” to “Gower (mixed data)”."),
        ("Set `reduce` to `none`.", "Set “Reduce” to “None”."),
        ("Set `min_samples` to `4`.", "Set “MinPts” to “4”."),
        ("Lower `at_least`.", "Lower “For at least”."),
        (
            "Set `date_order` to `dmy` or `mdy`.",
            "Set “Date order” to “Day first” or “Month first”. See File > Open with Options.",
        ),
        ("There is no column '`price`' or metric.", "There is no column '`price`' or metric."),
    ],
)
def test_settings_and_values_get_their_labels(built_ins, message, shown):
    assert with_control_names(message, built_ins) == shown


def test_the_import_dialog_does_not_point_to_itself(app):
    app.open_text("day,x\n" + "".join(f"0{n}/0{n + 1}/2024,{n}.500\n" for n in range(1, 8)))
    app.menu("file.open_with_options", "data.csv")
    app.dialog.boxes["separator"].setEditText("nonsense")
    app.settle()
    assert app.dialog.doubts.text().startswith("“Separator” must be")
    assert "Open with Options" not in app.dialog.doubts.text()
    app.dialog.reject()


def test_a_job_that_fails_inside_a_dialog_shows_labels(app):
    def work():
        raise InputError("Set `reduce` to `none`.")

    messages = []
    app.session.jobs.start("any", work, print, failed=messages.append, inline=True)
    assert messages == ["Set “Reduce” to “None”."]


def test_the_banner_shows_labels(app):
    app.session.notices.report(Table.NO_CRS)
    assert "set “Coordinate system”, such as" in app.session.notices.current.text
