"""The maximum likelihood of a generalised linear model with normal random effects."""
