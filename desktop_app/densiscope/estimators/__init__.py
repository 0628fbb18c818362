"""scikit-learn estimators for the five algorithms. Importing them imports scikit-learn."""

from densiscope.estimators.hdbscan import HDBSCAN
from densiscope.estimators.optics import OPTICS
from densiscope.estimators.radius import DBSCAN, GaussDBSCAN, JavaDBSCAN

__all__ = ["DBSCAN", "HDBSCAN", "OPTICS", "GaussDBSCAN", "JavaDBSCAN"]
