"""What each column of a table means, and reading its cells as numbers, times, codes or places."""
