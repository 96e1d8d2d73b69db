"""The HTML report. It takes tables, not a Run."""
