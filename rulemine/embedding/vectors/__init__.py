"""Vectors in and out: the files that other tools write and read."""
