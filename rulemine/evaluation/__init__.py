"""Ranks and metrics, for anything that can score candidates."""
