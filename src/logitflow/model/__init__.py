"""A fitted model, the data it was fitted to, and its file."""
