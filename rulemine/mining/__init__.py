"""Which rules to try: paths of the relation graph, their distances, the searches, and variants."""
