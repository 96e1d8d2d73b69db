"""Facts as integer arrays with their names; adjacency; splits."""
