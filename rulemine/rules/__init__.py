"""Rules: their paths, distances and counts, the search for them, and their table."""
