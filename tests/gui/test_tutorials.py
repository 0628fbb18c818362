"""The window has every label that the manual names, and shows what the tutorials promise.

In those pages, labels are in bold and results are in curly quotes.
"""

import re

import pytest
from PySide6.QtWidgets import QAbstractButton

import densiscope
from benchmarks.tutorial_steps import TUTORIALS, Reader
from densiscope.storage import manual


def missing_labels(reader, text):
    labels = {" ".join(each.split()) for each in re.findall(r"\*\*(.+?)\*\*", text, re.DOTALL)}
    for path in (label for label in labels if " > " in label):
        reader.action(path)
    return {label for label in labels if " > " not in label} - set().union(*reader.seen)


def near_counts(promise):
    """A text model's arithmetic differs between processors, so its counts may be a fifth off."""
    count, noun = promise.split()
    leeway = int(count) // 5
    return [f"{int(count) + off} {noun}" for off in range(-leeway, leeway + 1)]


@pytest.mark.parametrize("goal", TUTORIALS)
def test_a_tutorials_steps_give_its_results_in_order(app, goal):
    if goal == "topics":  # The reader clicks Download.
        densiscope.cluster(["a lamp", "a rug", "a refund"], metric="meaning", eps=0.5)
    text = manual.markdown(f"tutorials/{goal}.md")
    pictures = []
    TUTORIALS[goal](reader := Reader(app.window, app.settle, app.folder, pictures.append))
    assert pictures == re.findall(r"\(\.\./images/(.+?)\)", text)
    assert missing_labels(reader, text) == set()

    screens = reader.seen
    promises = re.findall("(about )?“(.+?)”", " ".join(text.split()))
    assert promises
    for about, promise in promises:
        forms = near_counts(promise) if about else [promise]
        pattern = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, forms))})(?!\w)", re.IGNORECASE)
        while screens and not any(map(pattern.search, screens[0])):
            screens = screens[1:]
        assert screens, f"The window never shows “{promise}” at that point"


def test_every_built_in_goal_has_a_tutorial(app):
    assert {goal.name for goal in app.session.plugins.registry.goals} == set(TUTORIALS)


def test_the_how_to_pages_name_labels_that_the_window_has(app):
    reader = Reader(app.window, app.settle, app.folder)
    reader.open_sample("Hotspots on a map")
    reader.click("Preparation", "Method")
    reader.open_sample("Duplicate suppliers")
    app.open_text("a,b,c\n" + "".join(f"{50 + n / 100},{n / 50},{n % 7}\n" for n in range(30)))
    app.menu("cluster.columns")
    for line, kind in enumerate(("latitude", "longitude")):
        app.dialog.model.setData(app.dialog.model.index(line, 1), kind)
    reader.look()
    reader.click("Cluster")
    reader.open_sample("Varied densities")
    reader.click("More settings", "Clusters", "Rows", "Compare", "Columns")
    app.dialog.reject()
    for algorithm, chart in (("HDBSCAN", "Cluster tree"), ("OPTICS", "Reachability")):
        reader.pick("Algorithm", algorithm)
        reader.click(chart)
    tree_buttons = app.window.workspace.panels["tree"].findChildren(QAbstractButton)
    reader.seen.append({each.text() for each in tree_buttons})  # One waits for a chosen branch.
    pages = [*(manual.FOLDER / "how-to").glob("*.md"), manual.FOLDER / "glossary.md"]
    assert missing_labels(reader, "".join(page.read_text("utf-8") for page in pages)) == set()
