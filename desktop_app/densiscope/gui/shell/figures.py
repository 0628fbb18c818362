"""Turning the plots that the window shows into figures to save."""

from dataclasses import replace

from densiscope.gui.state.session import Session
from densiscope.gui.views.plot_area import PlotArea
from densiscope.picture.figure import PIXELS_AN_INCH, Figure, Page, sized_figure
from densiscope.picture.results import for_a_figure


def shown_figures(session: Session, area: PlotArea, page: Page | None) -> list[Figure]:
    """Return a figure for each visible plot. If a `page` is given, together they fill it."""
    scenes, shown, moment = area.shown_scenes, session.runs.shown, session.player.moment
    canvas = replace(area.plot.canvas, pixel_ratio=2, dark=False)
    if moment:
        scenes = [area.with_streets(scene) for scene in moment.captioned()]
    elif shown and len(scenes) == 1:
        scenes = [for_a_figure(scenes[0], session.document.table, shown, session.view.chosen)]
    if not page:
        scale = 2 if len(scenes) > 1 else 1
        canvas = replace(canvas, width=scale * canvas.width, height=scale * canvas.height)
        return [Figure(scene, canvas) for scene in scenes]
    # Fit the data to the page afresh, without the margin that the window's shape added.
    if fitted := area.plot.keep_fitted:
        canvas = replace(canvas, bounds=(fitted[0], fitted[1], fitted[2], fitted[3]))
    figures = []
    for scene in scenes:
        titled = replace(scene, title="\n".join(filter(None, [page.title, scene.title])))
        size = page.width // len(scenes), page.height
        figure = sized_figure(titled, *size, canvas, area.equal_aspect)
        figures.append(
            Figure(titled, replace(figure.canvas, pixel_ratio=page.dpi / PIXELS_AN_INCH))
        )
    return figures
