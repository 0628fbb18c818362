"""From a table's columns to the points that a metric takes."""
