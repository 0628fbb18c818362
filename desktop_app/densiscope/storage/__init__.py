"""Opening files, exporting results, and saving projects."""
