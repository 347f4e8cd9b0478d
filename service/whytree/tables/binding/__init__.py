"""From rows to a model's arrays."""
