"""Times `fit` beside scikit-learn's, warm, for each form of input.

python -m benchmarks.estimators [ROWS...]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import make_blobs

from benchmarks.timing import print_header, print_row, race
from densiscope import estimators

FORMS = {
    "array": np.asarray,
    "float32": np.float32,
    "pandas": partial(pd.DataFrame, columns=["x", "y"]),
    "polars": partial(pl.DataFrame, schema=["x", "y"]),
    "sparse": sparse.csr_array,
}
# Beyond these, one fit of scikit-learn's takes minutes or more, since it measures every pair.
MOST_ROWS = {"DBSCAN": 1_000_000, "HDBSCAN": 10_000, "OPTICS": 10_000}
MOST_SPARSE_ROWS = {"DBSCAN": 10_000, "HDBSCAN": 10_000, "OPTICS": 100}


def compare(name: str, form: str, count: int) -> None:
    """On ten blobs in the plane, with an eps that gives a row about 25 neighbours."""
    rows = FORMS[form](make_blobs(count, centers=10, random_state=0)[0])
    given = {"DBSCAN": {"eps": 28 / count**0.5}, "HDBSCAN": {"copy": True}}.get(name, {})
    ours, theirs = (getattr(module, name)(**given) for module in (estimators, cluster))
    ours.fit(rows)
    fits = [partial(ours.fit, rows)]
    if count <= (MOST_SPARSE_ROWS if form == "sparse" else MOST_ROWS)[name]:
        fits.append(partial(theirs.fit, rows))
    own, *peer = race(*fits, rounds=40 if count < 1000 else 3, budget=2)
    compared = (f"{1000 * peer[0]:,.1f}", f"{peer[0] / own:.1f}") if peer else ("not run", "")
    print_row(name, f"{count:,}", form, f"{1000 * own:,.1f}", *compared)


if __name__ == "__main__":
    estimators.DBSCAN(0.01).fit(np.random.default_rng(0).random((5000, 2)))  # Loads the kernels.
    print_header(["Estimator", "Rows", "Input", "Ours, ms", "scikit-learn, ms", "Gain"])
    for name in MOST_ROWS:
        for count in map(int, sys.argv[1:] or (100, 10_000, 1_000_000)):
            for form in FORMS:
                compare(name, form, count)
