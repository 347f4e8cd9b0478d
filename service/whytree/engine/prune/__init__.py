"""Making a grown tree smaller, one module per method."""
