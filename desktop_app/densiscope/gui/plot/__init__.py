"""The scatter plot: what to show, how to draw it, and the widget."""
