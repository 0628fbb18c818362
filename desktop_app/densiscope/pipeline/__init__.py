"""From a table and settings to a finished run, for the window, the command line and Python."""
