"""From tables to pictures. Each figure has its entry in logitflow.results.registry."""
