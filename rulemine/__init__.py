"""Find the rules in a knowledge graph."""
