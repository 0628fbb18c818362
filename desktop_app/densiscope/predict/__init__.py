"""Labelling new rows with a finished run, and carrying its settings over to other files."""
