"""Closure, questions of several hops, and compression."""
