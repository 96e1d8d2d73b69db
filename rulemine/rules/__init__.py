"""What a rule is: its atoms and text, a set of rules, their measures, their table and files."""
