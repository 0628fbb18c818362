"""The panels around the plot."""
