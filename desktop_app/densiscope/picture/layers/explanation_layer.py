"""Explaining a row's label, or what connects two rows, in sentences and with plot overlays."""

from typing import NamedTuple

import numpy as np

from densiscope.api import Algorithm
from densiscope.describe.point_explanations import (
    Namer,
    as_the_algorithm_saw,
    explain_chain,
    explain_row,
    find_neighbourhood,
    role_of,
)
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run
from densiscope.landscape.eps_landscape import Landscape
from densiscope.picture.layers.overlays import Overlay, Stroke, chain_lines, lines_from, rings
from densiscope.picture.layout.row_layout import Layout


class Explanation(NamedTuple):
    sentences: list[str]
    overlays: tuple[Overlay, ...] = ()


def row_explanation(
    dataset: Dataset,
    run: Run,
    algorithm: Algorithm,
    layout: Layout,
    row: int,
    name: Namer,
    unit: str | None = None,
) -> Explanation:
    """Explain one row's label, and return the sentences and the overlays to draw.

    The overlays show its neighbourhood and, for a border point, a line to its core point.
    """
    seen = as_the_algorithm_saw(run, row)
    near, overlays = find_neighbourhood(dataset, seen, algorithm, row), []
    if near and (radius := algorithm.radius_in(run.settings.parameters)):
        outline = layout.outline(dataset, run.settings, row, radius)
        if outline is None:
            overlays.append(lines_from(layout, row, near.rows, Stroke.LINK))
        else:
            overlays.append(Overlay(Stroke.OUTLINE, outline))
        if role_of(seen, row) == "border" and near.nearest_core is not None:
            overlays.append(lines_from(layout, row, np.array([near.nearest_core]), Stroke.CHAIN))
    sentences = explain_row(run, algorithm, row, near, name, dataset, unit)
    return Explanation(sentences, (*overlays, rings(layout, [row])))


def chain_explanation(
    landscape: Landscape,
    run: Run,
    algorithm: Algorithm,
    layout: Layout,
    rows: tuple[int, ...],
    name: Namer,
    unit: str = "",
) -> Explanation:
    """Explain what connects two rows, and return the sentences and the overlays to draw.

    The chain drawn is the one that connects them at the smallest eps.
    """
    chain = landscape.chain(rows[0], rows[1], algorithm.radius_in(run.settings.parameters) or 0)
    lines = chain_lines(layout, chain) if chain else ()
    sentences = explain_chain(run, algorithm, rows, chain, name, unit)
    return Explanation(sentences, (*lines, rings(layout, list(rows))))
