"""The candidates of `search`: every path, those that triangles leave, or the most promising."""
