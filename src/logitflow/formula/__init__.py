"""Expressions evaluated on columns, and the model matrix of a formula."""
