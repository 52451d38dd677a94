"""The registry of outputs, and the files that hold them."""
