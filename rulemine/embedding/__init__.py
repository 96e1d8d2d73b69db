"""Knowledge graph embeddings. Only training/ imports torch; a trained model is numpy arrays.

models/       each model's score function, for numpy and torch alike
training/     recipes, losses and the training loop
scoring       a model's weights, and the scores of queries
embedding     `run.model`: those weights with their names, saved by storage
vectors/      other tools' files of vectors, in and out
"""
