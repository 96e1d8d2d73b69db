"""Rules with conditions: value rules and refined rules, found by one search over itemsets."""
