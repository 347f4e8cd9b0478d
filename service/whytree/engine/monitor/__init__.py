"""Comparing a model's later rows with those that it was made from. docs/after-go-live.md has the method."""
