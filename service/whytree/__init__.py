"""Whytree turns a table into a decision that can be explained."""
