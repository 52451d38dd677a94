"""logitflow beside its peers, through its public interfaces. See docs/performance.md."""
