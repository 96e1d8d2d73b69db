"""Models, losses, negatives, recipes and the one training loop."""
