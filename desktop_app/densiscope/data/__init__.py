"""Tables: opening them, choosing columns, and writing them out."""
