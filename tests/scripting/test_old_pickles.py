"""Results and estimators that 0.2.0 pickled still load, so their classes cannot be moved."""

import pickle

from support import STORED


def test_a_result_and_the_estimators_load():
    result, *estimators = pickle.loads((STORED / "version-2.pickle").read_bytes())
    assert (result.labels.tolist(), result.settings["eps"]) == ([0, 0, 0, 1, 1, -1], 3)
    for estimator in estimators:
        assert estimator.predict([[2, 2], [8, 8]]).tolist() == estimator.labels_[[1, 4]].tolist()
