"""The window names a setting by its control, where Python and the command line use its keyword."""

import pytest

from densiscope.api import Table
from densiscope.gui.state.control_names import with_control_names


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Set `metric` to `gower`.", "Set “Distance” to “Gower (mixed data)”."),
        ("Set `reduce` to `none`.", "Set “Reduce” to “None”."),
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


def test_the_import_dialog_does_not_point_to_itself(built_ins):
    shown = with_control_names("Set `sheet`.", built_ins, in_import_dialog=True)
    assert shown == "Set “Sheet”."


def test_the_banner_shows_labels(app):
    app.session.notices.report(Table.NO_CRS)
    assert "set “Coordinate system”, such as" in app.session.notices.current.text
