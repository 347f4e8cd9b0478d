"""From uploaded bytes or JSON rows to typed columns, and from those to the engine's arrays."""
