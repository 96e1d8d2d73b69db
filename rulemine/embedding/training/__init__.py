"""Training, which is all of the embedding that needs torch. Start with train.py."""
