"""Opening tables, exporting rows, and project files."""
