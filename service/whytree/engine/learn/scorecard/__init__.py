"""The `scorecard` learner: a few short rules, whose whole-number points add up to a score."""
