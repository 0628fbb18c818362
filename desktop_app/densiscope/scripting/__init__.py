"""The Python functions, and code that repeats a result."""
