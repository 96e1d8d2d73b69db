"""Graphs whose tables say what each entity is: type columns, Neo4j, KGX, SPARQL results."""
