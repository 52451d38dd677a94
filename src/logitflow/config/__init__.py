"""The one definition of every config key, and the reading of a config file."""
