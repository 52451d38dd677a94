"""What figures and report share: the results, the user's labels, and the language."""
