"""The public Python functions, and generating a command or script that reproduces a run."""
