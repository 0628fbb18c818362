"""Runs the installed scikit-learn's own tests of DBSCAN, HDBSCAN and OPTICS on our estimators.

python -m benchmarks.scikit_learn_tests [pytest's options]
"""

import os
import sys

import pytest
import sklearn.cluster

from densiscope import estimators


def main() -> int:
    names = ("DBSCAN", "HDBSCAN", "OPTICS")
    for name in names:
        setattr(sklearn.cluster, name, getattr(estimators, name))
    sklearn.cluster._dbscan.DBSCAN = estimators.DBSCAN  # For the function dbscan.
    os.environ["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    modules = [f"sklearn.cluster.tests.test_{name.lower()}" for name in names]
    options = [
        "-c",
        os.devnull,
        "-p",
        "no:cacheprovider",
        "--import-mode=append",
        "-q",
        "--tb=line",
    ]
    return pytest.main([*options, "--pyargs", *modules, *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
