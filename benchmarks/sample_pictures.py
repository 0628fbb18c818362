"""Redraws the samples' pictures on the welcome page: python -m benchmarks.sample_pictures"""

from dataclasses import replace

from PIL import Image
from PySide6.QtGui import QImage, QPainter

from densiscope.engine.table_pipeline import Pipeline
from densiscope.goals.planning import planned
from densiscope.gui.shell.app import plain_application
from densiscope.gui.views.panels.welcome_panel import PICTURE
from densiscope.gui.widgets.plot.painting import paint_shapes
from densiscope.host.registry import Registry
from densiscope.picture.drawing.shapes import Bitmap
from densiscope.picture.layout.layout_building import make_layout
from densiscope.picture.layout.starting_view import best_view
from densiscope.picture.render.figure import first_canvas
from densiscope.picture.render.raster import render
from densiscope.picture.scenes.scene import clustered
from densiscope.refine.chain import finished_record
from densiscope.storage.sample_data import SAMPLES

WIDTH, HEIGHT = (2 * PICTURE).toTuple()  # Sharp on a screen of twice the density.

if __name__ == "__main__":
    application, registry = plain_application(), Registry(third_party=False)
    for sample in SAMPLES:
        pipeline = Pipeline(sample.load(), registry)
        record = finished_record(
            pipeline, pipeline.settle(planned(pipeline, sample.settings)), None
        )
        layout = make_layout(pipeline, record.run.settings, best_view(pipeline, record.run))
        scene = clustered(layout, record.colouring)
        for dark in (False, True):
            canvas = replace(first_canvas(scene, WIDTH, HEIGHT), dark=dark)
            ground = [
                s for layer in scene.under if layout.projection for s in layer.shapes(canvas, 1)
            ]
            image = QImage(WIDTH, HEIGHT, QImage.Format.Format_RGBA8888)
            image.fill(0)
            with QPainter(image) as painter:
                paint_shapes(
                    painter, [*ground, Bitmap(render(scene, canvas).pixels, 0, 0, WIDTH, HEIGHT)]
                )
            sample.picture(dark=dark).parent.mkdir(exist_ok=True)
            pixels = Image.frombytes("RGBA", (WIDTH, HEIGHT), bytes(image.constBits()))
            pixels.quantize(64).save(sample.picture(dark=dark), optimize=True)
