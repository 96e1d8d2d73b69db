"""What path rules, value rules and the graph itself say of a query's candidates."""
