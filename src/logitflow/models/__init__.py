"""Kinds of model, each one module behind `protocol`."""
