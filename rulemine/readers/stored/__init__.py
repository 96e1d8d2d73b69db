"""Reading new records as earlier ones were read, by the schema that a run stores."""
