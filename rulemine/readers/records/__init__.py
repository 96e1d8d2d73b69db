"""Tables of records: their keys, their links and their values."""
