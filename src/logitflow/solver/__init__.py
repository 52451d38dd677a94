"""Maximum likelihood for generalised linear models. Only `models` calls it."""
