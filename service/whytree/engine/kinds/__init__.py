"""The kinds of model: how each is stored and checked, and the views that it offers."""
