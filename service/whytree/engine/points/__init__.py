"""The points of a scorecard whose rules are given. Learning and pruning both fit and round them here."""
