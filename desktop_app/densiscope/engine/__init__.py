"""The settings, and the path from a table or an array through them to one finished run."""
