"""What a plot shows, as plain arrays. Nothing here needs Qt."""
