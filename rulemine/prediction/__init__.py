"""Predictors, and the evidence for a fact."""
