"""Errors, tests, effects and comparisons, for any kind of model."""
