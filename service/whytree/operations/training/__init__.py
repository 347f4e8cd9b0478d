"""Training, pruning and distilling."""
