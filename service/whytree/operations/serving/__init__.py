"""Answering, scoring and recording."""
