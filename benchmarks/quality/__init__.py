"""Accuracy and ranking on real tables."""
