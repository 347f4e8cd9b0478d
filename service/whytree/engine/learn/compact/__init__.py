"""The `compact` learner: the tree with the least loss for its size that a local search finds."""
