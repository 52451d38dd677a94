"""Mixed models: binary, binomial and Poisson outcomes with normal random effects."""
