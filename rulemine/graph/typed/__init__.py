"""What a graph has beyond names: types, values, labels, and the schema of its tables."""
