"""Parses arguments, calls the Python API and prints."""
