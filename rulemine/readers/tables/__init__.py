"""What the rows and columns of a table mean, whatever format it came from."""
