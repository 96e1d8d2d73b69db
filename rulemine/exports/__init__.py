"""One module a format. They take tables, not a Run."""
