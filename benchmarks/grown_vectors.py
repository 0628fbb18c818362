"""Large sets of text vectors, grown from a few thousand real ones, with the topic of each.

Encoding 100,000 texts takes minutes. Copies with a little noise would not do instead, since each
text would become a cluster. The three ways here keep different parts of what makes topics hard.
"""

import numpy as np

_NEIGHBOURS = 15


def spliced(vectors, topics, count, random):
    """Each principal component comes from one of a real text's nearest, whatever their topics.

    This keeps the shapes of the topics, and the stray texts that lie among those of another topic.
    """
    centre = vectors.mean(axis=0)
    axes = np.linalg.svd(vectors - centre, full_matrices=False)[2]
    components = (vectors - centre) @ axes.T
    nearest = np.argsort(-vectors @ vectors.T, axis=1)[:, :_NEIGHBOURS]
    texts = random.integers(len(vectors), size=count)
    grown = np.empty((count, len(axes)), vectors.dtype)
    for axis, along in enumerate(components.T):
        grown[:, axis] = along[nearest[texts, random.integers(_NEIGHBOURS, size=count)]]
    return grown @ axes + centre, topics[texts]


def drawn(vectors, topics, count, random):
    """Each topic is a Gaussian at its real mean, with half its own covariance and half the pooled.

    This keeps how far the topics overlap, and no two vectors share a real text.
    """
    means = np.array([vectors[topics == each].mean(axis=0) for each in range(topics.max() + 1)])
    residuals, chosen = vectors - means[topics], random.choice(topics, count)

    def like(some, size):
        mixing = np.linalg.qr(some, mode="r") / np.float32(np.sqrt(2 * len(some)))
        return random.standard_normal((size, len(mixing)), np.float32) @ mixing

    grown = means[chosen] + like(residuals, count)
    for topic in range(len(means)):
        grown[chosen == topic] += like(residuals[topics == topic], np.sum(chosen == topic))
    return grown, chosen


def turned(vectors, topics, count, random):
    """The real set many times over, each time rotated at random and with topics of its own.

    This keeps every real distance within a copy, and gives hundreds of small topics.
    """
    copies, width = range(-(-count // len(vectors))), vectors.shape[1]
    rotations = (
        np.linalg.qr(random.standard_normal((width, width), np.float32))[0] for _ in copies
    )
    grown = np.vstack([vectors @ rotation for rotation in rotations])
    numbers = np.concatenate([topics + copy * (topics.max() + 1) for copy in copies])
    return grown[:count], numbers[:count]


def grow(way, vectors, topics, count):
    """`count` unit vectors in float32, and their topics."""
    grown, topics = way(vectors.astype(np.float32), topics, count, np.random.default_rng(0))
    return grown / np.linalg.norm(grown, axis=1, keepdims=True), topics
