"""Folds, replicates and predictive performance, for any kind of model."""
