"""The calls that users make: mine, train, check and compress, and what they give."""
