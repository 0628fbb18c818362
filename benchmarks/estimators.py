"""Times `fit` and `densiscope.cluster` beside scikit-learn, warm, for each form of input.

python -m benchmarks.estimators [cluster] [DBSCAN] [HDBSCAN] [OPTICS]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import make_blobs

import densiscope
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


def compare(name: str, form: str, count: int) -> str:
    """On ten blobs in the plane, with an eps that gives a row about 25 neighbours."""
    rows = FORMS[form](make_blobs(count, centers=10, random_state=0)[0])
    kind = "DBSCAN" if name == "cluster" else name
    given = {
        "DBSCAN": {"eps": 28 / count**0.5},
        "HDBSCAN": {"copy": True},
        "OPTICS": {"metric": "euclidean"},  # Its default refuses sparse rows.
    }[kind]
    ours, theirs = (getattr(module, kind)(**given).fit for module in (estimators, cluster))
    fits = [partial(ours if name == kind else partial(densiscope.cluster, **given), rows)]
    fits[0]()
    if count <= (MOST_SPARSE_ROWS if form == "sparse" else MOST_ROWS)[kind]:
        fits.append(partial(theirs, rows))
    own, *peer = race(*fits, rounds=40 if count < 1000 else 3, budget=2)
    return f"{1000 * own:,.1f}" + (f" ({peer[0] / own:,.1f}×)" if peer else "")


if __name__ == "__main__":
    estimators.DBSCAN(0.01).fit(np.random.default_rng(0).random((5000, 2)))  # Loads the kernels.
    print_header(["Milliseconds (gain)", "Rows", *FORMS])
    for name in sys.argv[1:] or (*MOST_ROWS, "cluster"):
        for count in (100, 10_000, 1_000_000):
            print_row(name, f"{count:,}", *(compare(name, form, count) for form in FORMS))
