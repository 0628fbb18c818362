"""Default names in the window's table, plot and workbook."""

import openpyxl

SHOPS = "name,spend,visits\nann,1,1\nbob,1,2\ncy,9,9\ndi,9,8\ned,8,9\nflo,5,5\ngus,30,9\n"


def test_a_default_name_shows_everywhere_but_is_not_the_users(app):
    app.open_text(SHOPS)
    app.type("eps", "1")
    app.type("min_samples", "2")
    model = app.window.workspace.clusters.table.model()
    cell = model.index(1, 1)
    assert cell.data() == "Low spend, low visits"
    assert app.session.scenes.made[0].notes[0].defaults[0] == cell.data()
    model.setData(cell, cell.data())
    assert app.session.runs.shown.names == {}
    model.setData(cell, "Rare")
    app.settle()
    book = openpyxl.load_workbook(app.menu("file.export_report", "report.xlsx"))
    assert book["Clusters"]["B3"].value == "Rare"
    model.setData(cell, "")
    app.settle()
    assert cell.data() == "Low spend, low visits"
