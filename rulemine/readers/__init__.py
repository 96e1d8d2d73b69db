"""Reading graphs: a module a format, `sources` to find files, `tables` to interpret columns."""
