"""Generalised linear models: binomial, Poisson, Gaussian and gamma."""
