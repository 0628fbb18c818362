"""Making the offers of many visited points at once, for OPTICS where the tree rules out little.

Each leaf is then read once for the whole batch, and the leaves are shared among the cores.
"""

import numpy as np

from densiscope.api import Array, Ints, in_parallel
from densiscope.api.index import TIE_MARGIN
from densiscope.index.tree.build import NODE_GRAIN
from densiscope.index.tree.float32_filter import measure_two, outer_gauge, reaching_box
from densiscope.index.tree.node_geometry import Tree, is_leaf
from densiscope.index.tree.optics_order import FINISHED, OFFERING, State, fill_queue, offer_from
from densiscope.index.tree.separation_axes import separated_from_node
from densiscope.index.tree.simd import LANES, below, bit, kernel, load_like, places_in, spread32


def make_remaining_offers(tree: Tree, state: State, radius: float) -> None:
    """Make every offer that the visited points still owe."""
    sources = np.flatnonzero(state.ties <= OFFERING).astype(np.int32)
    padded = np.pad(sources, (0, LANES))
    gathered = tree._replace(offsets=tree.offsets.take(padded, axis=1), separation_axes=None)
    with np.errstate(over="ignore"):
        floors = np.array([state.cores[padded] ** (2 if tree.p is None else 1)], np.float32)
    arguments = tree, state, radius, sources, gathered, floors
    in_parallel(_offer_to_leaves, len(tree.start), *arguments, grain=NODE_GRAIN, report=False)
    state.keys[sources], state.ties[sources] = np.inf, FINISHED
    fill_queue(tree, state)  # The threads raced to update its inner nodes.


@kernel
def _offer_to_leaves(
    first: int,
    last: int,
    tree: Tree,
    state: State,
    radius: float,
    sources: Ints,
    gathered: Tree,
    floors: Array,
) -> None:
    """Make the offers of `sources` to the leaves among the nodes `first` to `last`.

    `gathered` is the tree with only the offsets of the sources. `floors` is a matrix of one row,
    with their core distances as float32 gauges.
    """
    for leaf in range(first, last):
        if not (is_leaf(tree, leaf) and state.unvisited[leaf]):
            continue
        start, stop, unvisited = tree.start[leaf], tree.stop[leaf], state.unvisited[leaf]
        highest = np.float32(0)
        for point in range(np.uintp(start), np.uintp(stop)):
            highest = max(highest, state.to_beat[0, point])
        widest = spread32(min(highest, outer_gauge(tree, leaf, radius * TIE_MARGIN)))
        for block in range(0, len(sources), LANES):
            active = ~np.uint64(0) >> np.uint64(max(block + LANES - len(sources), 0))
            active &= ~below(widest, load_like(floors, 0, block, widest))
            active &= reaching_box(gathered, block, leaf, widest)
            to_beat = min(load_like(state.to_beat, 0, start, widest), widest)
            promising = np.uint64(0)
            while active:
                measured, active = measure_two(tree, gathered.offsets, block, active, start)
                for place, gauges in measured:
                    offers = max(gauges, spread32(floors[0, np.uintp(block) + place]))
                    promising |= bit(place, unvisited & ~below(to_beat, offers) != 0)
            for place in places_in(promising):
                source = sources[np.uintp(block) + place]
                if not separated_from_node(tree.separation_axes, source, leaf):
                    offer_from(tree, state, source, start, stop, radius, 0.0)
