"""A model in forms that people and other programs read."""
