"""The principal components of sparse rows, found without filling in the zeros or centring."""

import numpy as np

from densiscope.api import Floats, SparseRows, checkpoint
from densiscope.api.threads import serial_blas

_SPARE_AXES, _ROUNDS = 10, 6
_FEW_ROWS = 1000


def sparse_components(rows: SparseRows, count: int) -> tuple[Floats, Floats]:
    """Return the rows' first `count` principal components, and their shares of the variance."""
    size = np.abs(rows.values).max(initial=0) or 1
    matrix = rows.in_use()[0] / size
    total = np.square(matrix.data).sum() - np.square(matrix.sum(axis=0)).sum() / len(rows)
    products = (matrix @ matrix.T).toarray() if len(rows) <= _FEW_ROWS else None

    def stretched(vectors: Floats) -> Floats:
        """Multiply the vectors by the Gram matrix of the centred rows."""
        vectors = vectors - vectors.mean(axis=0)
        found: Floats = matrix @ (matrix.T @ vectors) if products is None else products @ vectors
        found -= found.mean(axis=0)
        return found

    basis = np.random.default_rng(0).standard_normal((len(rows), count + _SPARE_AXES))
    with serial_blas:
        for _ in range(_ROUNDS):
            checkpoint()
            basis = np.linalg.qr(stretched(basis))[0]
        variances, turn = np.linalg.eigh(basis.T @ stretched(basis))
    variances = np.maximum(variances[::-1][:count], 0)
    points = (basis @ turn)[:, ::-1][:, :count] * np.sqrt(variances) * size
    points *= np.sign(points[np.abs(points).argmax(axis=0), range(len(variances))])
    spare = 0, count - len(variances)
    return np.pad(points, [(0, 0), spare]), np.pad(variances / (total or 1), spare)
