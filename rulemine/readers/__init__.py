"""One module a format, each giving a Graph."""
