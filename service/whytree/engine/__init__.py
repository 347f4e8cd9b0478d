"""Learning, pruning, predicting and explaining, on NumPy arrays alone."""
