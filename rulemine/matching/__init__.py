"""Following a rule's body over the index, and counting, on threads or a cluster."""
