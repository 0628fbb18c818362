"""Redraws the manual's pictures from the real window: python -m benchmarks.screenshots [QUAKES]

The README's picture needs QUAKES: `earthquakes.json` from vega-datasets, a week of USGS records.
The tutorial on topics needs the English text model, so set DENSISCOPE_MODELS to a folder with it.
"""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageOps
from PySide6.QtWidgets import QWidget

from benchmarks.tutorial_steps import TUTORIALS, Reader
from benchmarks.window import Session
from densiscope.gui.shell.app import make_application
from densiscope.gui.views.presentation import Presentation
from densiscope.gui.widgets.plot.figure_saving import save_animation
from densiscope.storage.sample_data import SAMPLES

IMAGES = Path(__file__).parents[1] / "docs" / "images"
EXACT_COLOURS = 24
TUTORIAL_SIZE = 1180, 740  # Small, so that its words can be read at the width of the Help window.


def customers(rng: np.random.Generator) -> dict:
    kinds = rng.choice(5, 400, p=[0.36, 0.18, 0.18, 0.14, 0.14])
    centres = np.array([(55, 50), (88, 82), (88, 18), (25, 80), (25, 20)])[kinds]
    income, spending = (centres + rng.normal(size=(400, 2)) * (11, 11)).round().T
    return {"age": rng.integers(18, 80, 400), "income": income, "spending": spending}


def in_256_colours(picture: Image.Image) -> Image.Image:
    """Such a picture takes a third of the bytes. The commonest colours stay exact."""
    rounded = picture.quantize(256 - EXACT_COLOURS, Image.Quantize.FASTOCTREE)
    palette, places = (rounded.getpalette() or [])[: 3 * (256 - EXACT_COLOURS)], np.array(rounded)
    pixels = np.asarray(picture)
    for _, colour in sorted(picture.getcolors(2**24) or [], reverse=True)[:EXACT_COLOURS]:
        places[(pixels == colour).all(axis=2)] = len(palette) // 3
        palette += colour
    (reduced := Image.fromarray(places)).putpalette(palette)
    return reduced


class Studio(Session):
    def settle(self) -> None:
        self.wait(0.1)
        self.spin(lambda: self.session.jobs.idle)
        self.wait(0.1)

    def shoot(self, name: str, widget: QWidget | None = None) -> None:
        self.settle()
        (widget or self.window).grab().save(str(path := IMAGES / name))
        picture = Image.open(path).convert("RGB")
        picture.thumbnail((1280, 800))  # A presentation fills the screen, whatever its size.
        framed = ImageOps.expand(picture, 1, "#a0a6ae")
        in_256_colours(framed).save(path, optimize=True)

    def tutorials(self) -> None:
        self.window.workspace.show_drawer("")
        self.window.resize(*TUTORIAL_SIZE)
        for steps in TUTORIALS.values():
            self.window.statusBar().clearMessage()
            self.window.workspace.settings.restore_folds(None)  # As a new reader has them.
            steps(Reader(self.window, self.settle, self.folder, self.shoot))

    def sample(self, name: str, drawer: str = "") -> None:
        self.session.document.set_modified(False)
        self.window.workspace.show_drawer("")
        self.window.documents.open_sample(next(each for each in SAMPLES if each.name == name))
        self.settle()
        self.window.workspace.show_drawer(drawer)
        self.settle()

    def file(self, name: str, columns: dict, **parameters: float) -> None:
        """Opens made-up data, and accepts any offer of a better metric."""
        pl.DataFrame(columns).write_csv(self.folder / name)
        self.session.document.set_modified(False)
        self.window.workspace.show_drawer("")
        self.window.documents.open(self.folder / name)
        self.settle()
        if self.session.document.name != name:
            self.window.workspace.banner.offer.click()
        self.settle()
        self.session.history.set_parameters(parameters)
        self.settle()

    def sketch(self) -> None:
        """An arch with a cloud under it, and a picked point just out of its reach."""
        session, rng = self.session, np.random.default_rng(3)
        session.document.set_modified(False)
        self.window.workspace.show_drawer("")
        self.window.documents.new_sketch()
        self.settle()
        angles = np.linspace(0.2, np.pi - 0.2, 70)
        arch = (50, 25) + 38 * np.column_stack([np.cos(angles), np.sin(angles)])
        cloud, strays = rng.normal((48, 24), 4.5, (45, 2)), rng.uniform(5, (95, 70), (9, 2))
        edge = cloud[cloud[:, 0].argmax()] + (2, 1.5)
        points = np.vstack([rng.normal(arch, 1.3), cloud, strays, edge]).round(1)
        edit = session.sketch.begin(self.window.workspace.area.plot.bounds, len(points) - 1)
        session.sketch.change(edit.added(points))
        session.sketch.finish()
        self.shoot("sketch.png")

    def earthquakes(self, path: Path) -> None:
        """California's swarms, each named after the town that its records give most often."""
        session, plot = self.session, self.window.workspace.area.plot
        self.window.documents.open(path)
        self.settle()
        session.history.set_parameters({"eps": 35e3, "min_samples": 20})
        self.settle()
        record = session.runs.shown
        labels = record.run.result.labels
        towns = session.document.table.cells["place"].str.extract(r"of ([^,]+)")
        for cluster in range(labels.max() + 1):
            session.names.rename(record, cluster, towns.filter(labels == cluster).mode().min())
        places = session.view.layout
        largest = labels == np.bincount(labels[labels >= 0]).argmax()
        x, y = places.x[largest].mean(), places.y[largest].mean()
        span = np.ptp(places.y) / 22
        plot.look_at((x - 1.2 * span, x + 0.8 * span, y - 0.3 * span, y + 1.5 * span))
        borders = np.flatnonzero(largest & ~record.run.result.core)
        session.inspector.pick(int(borders[places.x[borders].argmax()]))
        self.shoot("window.png")

    def other_pages(self) -> None:
        window, player, rng = self.window, self.window.session.player, np.random.default_rng(7)
        self.sample("A million points")
        window.session.inspector.pick(12)
        self.shoot("million.png")
        self.sample("Varied densities", "eps")
        self.shoot("eps.png")
        for algorithm, picture in (("hdbscan", "tree.png"), ("optics", "reachability.png")):
            self.session.history.set_algorithm(algorithm)
            self.shoot(picture)

        self.file("customers.csv", customers(rng))
        window.workspace.show_drawer("alternatives")
        self.settle()
        self.shoot("alternatives.png")

        self.sketch()
        self.sample("19 points", "steps")
        player.jump(25)
        self.shoot("steps.png")
        make, count = player.moment_maker(), len(player.trace)
        canvas = replace(
            window.workspace.area.plot.canvas, bounds=(-4, 21, -0.5, 16.5), width=600, height=408
        )
        scenes = (make(position).captioned() for position in range(1, count + 1))
        save_animation(scenes, count, canvas, 900, IMAGES / "steps.gif")
        window.session.history.set_algorithm("gauss-dbscan")
        self.settle()
        player.jump(75)
        window.commands["steps.present"].trigger()
        presentation = window.findChild(Presentation)
        assert presentation
        self.shoot("presentation.png", presentation)
        presentation.close()
        self.sample("One-point cluster", "steps")
        player.set_beside("dbscan")
        self.settle()
        player.to_difference()
        self.shoot("in-step.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DENSISCOPE_HOME"] = scratch
        application = make_application()
        studio = Studio(Path(scratch))
        if sys.argv[1:]:
            studio.earthquakes(Path(sys.argv[1]))
        studio.other_pages()
        studio.tutorials()
        studio.window.close_without_asking()
