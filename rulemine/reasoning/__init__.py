"""What rules say of facts: explanations, findings, conflicts, closure, questions, compression."""
