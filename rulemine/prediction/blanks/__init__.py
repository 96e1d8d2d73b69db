"""The value of a blank cell, and the chance that it is right."""
