"""Lists of records to act on."""
