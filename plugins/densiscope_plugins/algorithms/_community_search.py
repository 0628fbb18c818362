"""Finding the communities among vectors at every level of detail, and judging the levels.

The vectors are centred, and linked to their nearest with UMAP's weights. The Louvain method divides
that graph at each resolution, and merging the finest division gives further levels. A level is
judged by its silhouette, after every vector is averaged twice over its neighbours.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Array, Floats, Ints, checkpoint
from densiscope_plugins.algorithms._louvain import (
    cut_ratio,
    louvain,
    membership,
    modularity,
    renumbered,
)
from densiscope_plugins.transforms._fuzzy_graph import memberships_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NEIGHBOURS, _FEWEST_NEIGHBOURS = 30, 8
_FEW_TOPICS = 6  # Among few vectors, the neighbours must still fit within one of so many topics.
_RESOLUTIONS = 2 ** np.arange(-2.5, 5.6, 0.5)  # From a few communities to a few hundred.
_COUNT_STEP = 1.12  # Merged levels are judged at counts that differ by this factor.
_PEAK_WIDTH = 2  # No level with up to about so many times its communities beats a peak.
_PEAK_HEIGHT = 0.7  # As a share of the best silhouette.
_NEAR_COPY = 0.2  # As a share of the mean distance.
_MOST_TO_PREVIEW, _MOST_OF_THE_VECTORS, _NEARLY_ALL = 1000, 0.55, 0.8
_FEW, _CLEAR_SILHOUETTE, _CLEAR_CUT = 4, 0.45, 0.16
_MOST_BY_ROOT_OF_COUNT = 1.5  # Without a clear gap, 2,500 vectors get at most 75 communities.
_LEAD_OF_MERGES = 0.2  # Merging flatters the silhouette, so Louvain's own level is preferred.
_VOTE = 0.3  # What all of a vector's neighbours together add to its cosine with a centre.
_SETTLING_ROUNDS = 5
_ROWS_AT_ONCE = 512
_FEWEST_TO_TEST, _STRETCHES = 12, 3
_VECTORS_TO_DRAW, _MOST_DRAWS = 1000, 16  # Small random sets differ much, so several are drawn.
# The modularity must exceed that of random vectors by 0.04 on 100 vectors, and by 0.11 from 750.
# Strings of random words mostly stay below that, although those that share a word are alike.
_GAIN_BY_ROOT_OF_COUNT, _NEEDED_GAIN = 0.004, (0.04, 0.11)


def unit(vectors: Array) -> Array:
    """Return the vectors at length 1. A vector of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def silhouette(vectors: Array, labels: Ints) -> float:
    """The mean silhouette of unit vectors by the cosine distance. A lone vector scores 0.

    Parting near copies earns little, or each wording of a standard message would be a community.
    """
    sizes, own = np.bincount(labels), (np.arange(len(labels)), labels)
    if len(sizes) < 2:
        return -1.0
    sums = vectors @ (membership(labels).T @ vectors).T
    inside = 1 - (sums[own] - 1) / np.maximum(sizes[labels] - 1, 1)
    sums[own] = -np.inf
    outside = 1 - (sums / sizes.astype(np.float32)).max(axis=1)
    least = max(_NEAR_COPY * (1 - np.square(vectors.mean(axis=0)).sum()), 1e-6)
    scores = (outside - inside) / np.maximum(np.maximum(inside, outside), least)
    return float(np.where(sizes[labels] > 1, scores, 0).mean())


class CommunitySearch:
    """The communities among some distinct vectors, which are compared by their directions.

    `centring` is the share of their mean that is taken from each vector first.
    """

    def __init__(self, points: Floats, centring: float) -> None:
        self._points, self._centring = points, centring
        self._origin = centring * points.mean(axis=0)
        self._vectors = unit(points - self._origin)
        fewest = np.clip(len(points) // 3, 1, _FEWEST_NEIGHBOURS)
        self._neighbour_count = int(np.clip(len(points) // _FEW_TOPICS, fewest, _NEIGHBOURS))
        self._found: dict[int, Ints] = {}

    def __len__(self) -> int:
        return len(self._vectors)

    @cached_property
    def has_groups(self) -> bool:
        """Whether the communities are clearer than in random vectors of the same covariance."""
        if len(self) < _FEWEST_TO_TEST:
            return False
        if len(self) > _MOST_TO_PREVIEW:  # Clear communities show in a sample, at far less cost.
            sample = CommunitySearch(self._points[:_MOST_TO_PREVIEW], self._centring)
            if sample._is_more_modular_than(sample._randoms()):
                return True
        if self._is_more_modular_than(randoms := self._randoms()):
            return True
        # Two or three groups cannot have a high modularity, however far apart they are.
        own, *others = (max(score for score, _ in each._scored) for each in (self, *randoms))
        return bool(1 - own < (1 - np.mean(others)) / 2 and own > max(others))

    def _randoms(self) -> list[CommunitySearch]:
        draws = range(int(np.clip(_VECTORS_TO_DRAW // len(self), 1, _MOST_DRAWS)))
        return [
            CommunitySearch(_without_groups(self._points, seed), self._centring) for seed in draws
        ]

    def _is_more_modular_than(self, randoms: list[CommunitySearch]) -> bool:
        by_chance = [each._modularity for each in randoms]
        needed = np.clip(_GAIN_BY_ROOT_OF_COUNT * len(self) ** 0.5, *_NEEDED_GAIN)
        return bool(self._modularity > max(np.mean(by_chance) + needed, *by_chance))

    @cached_property
    def best_count(self) -> int:
        """The count with the best silhouette, unless a much lower count has a good peak too.

        News has both sections and single stories, and the sections are the better first answer.
        """
        useful = [each for each in self._scored if self._is_useful(*each)] or self._scored
        if self._hides_groups(max(useful, key=lambda each: each[0])[1]):
            even = [each for each in useful if _largest_share(each[1]) <= _MOST_OF_THE_VECTORS]
            useful = even or useful
        scores = dict(sorted((_count_of(labels), score) for score, labels in useful))
        best = max(scores, key=scores.__getitem__)
        # Only Louvain's own levels can be such peaks. A merged level may be one bin of leftovers.
        own = [each for each in useful if any(each[1] is level for level in self._levels)]
        for count, score in sorted((_count_of(labels), score) for score, labels in own):
            rivals = (scores[other] for other in scores if other <= _PEAK_WIDTH * count + 2)
            if 2 < count < best and score >= max(*rivals, _PEAK_HEIGHT * scores[best]):
                return count
        return best

    def _hides_groups(self, labels: Ints) -> bool:
        """Whether a level only sets a few odd vectors apart from the rest, which has groups too."""
        if _largest_share(labels) < _NEARLY_ALL:
            return False
        rest = self._points[labels == np.bincount(labels).argmax()]
        return CommunitySearch(rest[:_MOST_TO_PREVIEW], 1).has_groups

    def _is_useful(self, score: float, labels: Ints) -> bool:
        """A very coarse or very fine level needs a clear gap.

        Any one subject can be cut in two or three, and any texts into handfuls that are alike.
        """
        is_lopsided = _count_of(labels) <= 2 or _largest_share(labels) > _MOST_OF_THE_VECTORS
        is_fine = _count_of(labels) > _MOST_BY_ROOT_OF_COUNT * len(self) ** 0.5
        if (is_lopsided or is_fine) and score < _CLEAR_SILHOUETTE:
            return False
        is_coarse = is_lopsided or _count_of(labels) <= _FEW
        return not is_coarse or cut_ratio(self._graph, labels) < _CLEAR_CUT

    def labels(self, count: int) -> Ints:
        """Cut the vectors into `count` communities, or one each if there are fewer vectors."""
        count = min(count, len(self))
        if count == 1:
            return np.zeros(len(self), np.intp)
        if count not in self._found:
            levels, resolution = sorted(self._levels, key=_count_of), _RESOLUTIONS[-1]
            while _count_of(levels[-1]) < count:
                resolution *= 2
                levels.append(self._louvain(resolution))
            finer = [each for each in levels if _count_of(each) >= count]
            starts = [each for each in finer if _count_of(each) == _count_of(finer[0])]
            merged = [next(self._merged(each, [count])) for each in (*starts, levels[-1])]
            scores = np.array([self._silhouette(each) for each in merged])
            scores[-1] -= _LEAD_OF_MERGES
            self._found[count] = self._settled(merged[scores.argmax()])
        return self._found[count]

    def placed(self, points: Floats, labels: Ints) -> Ints:
        """Return the community that each of some other points would join."""
        found = np.empty(len(points), np.intp)
        centres, members = self._centres(labels), membership(labels)
        for start in range(0, len(points), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            vectors = unit(points[some] - self._origin)
            shares = _as_shares(self._links(vectors @ self._vectors.T))
            found[some] = _joined(vectors, centres, shares @ members)
        return found

    def _links(self, cosines: Array) -> csr_array:
        """Link each row of cosines to its nearest vectors, with UMAP's weights."""
        from scipy.sparse import csr_array

        checkpoint()
        count = self._neighbour_count
        nearest = np.argpartition(cosines, -count, axis=1)[:, -count:]
        distances = np.maximum(1 - np.take_along_axis(cosines, nearest, axis=1), 0)
        order = np.argsort(distances, axis=1)
        weights = memberships_of(np.take_along_axis(distances, order, axis=1))
        targets, starts = np.take_along_axis(nearest, order, axis=1), np.arange(len(cosines) + 1)
        return csr_array((weights.ravel(), targets.ravel(), starts * count), cosines.shape)

    @cached_property
    def _graph(self) -> csr_array:
        from scipy.sparse import vstack

        blocks = []
        for start in range(0, len(self), _ROWS_AT_ONCE):
            cosines = self._vectors[start : start + _ROWS_AT_ONCE] @ self._vectors.T
            np.fill_diagonal(cosines[:, start:], -np.inf)
            blocks.append(self._links(cosines))
        outward = vstack(blocks, format="csr")
        return (outward + outward.T - outward * outward.T).tocsr()

    @cached_property
    def _smoothed(self) -> Array:
        """Each vector as the mean of its neighbours' neighbours.

        That removes what is peculiar to one text. Without it the finest level would always seem
        best, and with a third round small communities would blur into each other.
        """
        shares = _as_shares(self._graph)
        return unit(shares @ (shares @ self._vectors))

    def _louvain(self, resolution: float) -> Ints:
        return louvain(self._graph, resolution, np.random.default_rng(round(100 * resolution)))

    @cached_property
    def _modularity(self) -> float:
        return modularity(self._graph, self._louvain(1))

    @cached_property
    def _levels(self) -> list[Ints]:
        return [self._louvain(resolution) for resolution in _RESOLUTIONS]

    @cached_property
    def _scored(self) -> list[tuple[float, Ints]]:
        """The levels to choose among, each with its silhouette.

        Louvain favours communities of one size, so merges of its finest level compete too.
        """
        finest = max(self._levels, key=_count_of)
        steps = np.arange(np.log(2), np.log(_count_of(finest)), np.log(_COUNT_STEP))
        counts = np.unique(np.exp(steps).round().astype(int))[::-1]
        levels = [*self._levels, *self._merged(finest, counts)]
        return [(self._silhouette(labels), labels) for labels in levels]

    def _silhouette(self, labels: Ints) -> float:
        return silhouette(self._smoothed, labels)

    def _merged(self, labels: Ints, counts: Iterable[int]) -> Iterator[Ints]:
        """Merge communities by average linkage, and yield the labels at each falling count."""
        sizes = np.bincount(labels)
        means = (membership(labels).T @ self._smoothed) / sizes[:, None].astype(np.float32)
        likeness, owners, left = means @ means.T, np.arange(len(sizes)), len(sizes)
        np.fill_diagonal(likeness, -np.inf)
        for count in counts:
            for _ in range(left - count):
                checkpoint()
                pair = kept, gone = list(divmod(int(likeness.argmax()), len(sizes)))
                likeness[kept] = likeness[:, kept] = np.average(likeness[pair], 0, sizes[pair])
                likeness[gone] = likeness[:, gone] = -np.inf
                sizes[kept] += sizes[gone]
                owners[owners == gone] = kept
            left = count
            yield renumbered(owners)[labels]

    def _centres(self, labels: Ints) -> Array:
        return unit(membership(labels).T @ self._vectors)

    def _settled(self, labels: Ints) -> Ints:
        """Let the vectors change communities, unless one would be emptied. The largest is first."""
        shares, count = _as_shares(self._graph), _count_of(labels)
        for _ in range(_SETTLING_ROUNDS):
            moved = _joined(self._vectors, self._centres(labels), shares @ membership(labels))
            while (is_emptied := np.bincount(moved, minlength=count) == 0).any():
                moved = np.where(is_emptied[labels], labels, moved)
            labels = moved
        return np.argsort(np.argsort(-np.bincount(labels), stable=True))[labels]


def search_among(points: Floats) -> CommunitySearch:
    """Return the search for distinct points that are in a random order.

    What all the vectors share says nothing of their communities, so they are centred. But seen from
    the mean, a community that has most of them would lie in every direction. Then half is taken.
    """
    if len(points) < _FEWEST_TO_TEST:
        return CommunitySearch(points, 0.5)
    preview = CommunitySearch(points[:_MOST_TO_PREVIEW], 0.5)
    is_lopsided = _largest_share(preview.labels(preview.best_count)) > _MOST_OF_THE_VECTORS
    return CommunitySearch(points, 0.5 if is_lopsided else 1)


def _largest_share(labels: Ints) -> float:
    return float(np.bincount(labels).max() / len(labels))


def _count_of(labels: Ints) -> int:
    return int(labels.max()) + 1


def _as_shares(links: csr_array) -> csr_array:
    """Scale each row's weights to a sum of 1."""
    return (links / links.sum(axis=1)[:, None]).astype(np.float32).tocsr()


def _joined(vectors: Array, centres: Array, votes: csr_array) -> Ints:
    """The community of each vector, by its cosine with the centres and its neighbours' votes."""
    return np.asarray((vectors @ centres.T + _VOTE * votes.toarray()).argmax(axis=1))


def _without_groups(points: Floats, seed: int) -> Floats:
    """Draw normal vectors with the points' spread on each principal axis, and their offset."""
    mean = points.mean(axis=0)
    centred = points - mean
    narrow = centred if len(centred) > centred.shape[1] else centred.T
    spreads = np.sqrt(np.linalg.eigvalsh(narrow.T @ narrow).clip(0))[1 - len(points) :]
    drawn = np.random.default_rng(seed).normal(size=(len(points), len(spreads)))
    offset = np.full(len(points), np.linalg.norm(mean))
    vectors = np.column_stack([np.linalg.qr(drawn - drawn.mean(axis=0))[0] * spreads, offset])
    # Vectors at length 1 are less elongated than they were, so the draw must be stretched to match.
    wanted = np.linalg.norm(vectors, axis=0)
    for _ in range(_STRETCHES):
        vectors *= wanted / np.linalg.norm(unit(vectors), axis=0).clip(1e-12)
        vectors /= max(np.abs(vectors).max(), 1e-12)
    return unit(vectors).astype(float)
