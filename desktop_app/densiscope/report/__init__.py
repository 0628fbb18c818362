"""A run as a page of HTML, made with no display."""
