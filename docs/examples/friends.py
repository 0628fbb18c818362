"""Friends of friends: an algorithm that links all neighbours, and keeps the large groups."""

import numpy as np

from densiscope.api import EPS, NOISE, Algorithm, Parameter, Result, hookimpl, stage

MIN_SIZE = Parameter("min_size", int, 5, help="A smaller group is noise.", minimum=1)


def run(index, eps, min_size):
    stage("Linking friends")
    groups = index.components(eps, np.ones(len(index), bool))
    large = np.bincount(groups) >= min_size
    labels = np.where(large, np.cumsum(large) - 1, NOISE)[groups]
    return Result(labels, core=labels != NOISE)


@hookimpl
def densiscope_algorithms():
    return [Algorithm("friends", run, label="Friends of friends", parameters=(EPS, MIN_SIZE))]
