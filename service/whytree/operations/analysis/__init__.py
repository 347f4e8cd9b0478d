"""Evaluating and comparing."""
