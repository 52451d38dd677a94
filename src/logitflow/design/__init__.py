"""From a formula and a sample to a model matrix that can be rebuilt on new rows."""
