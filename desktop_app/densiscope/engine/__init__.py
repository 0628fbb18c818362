"""Running one algorithm on one set of points."""
