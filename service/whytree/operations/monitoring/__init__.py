"""A model's life after go-live: outcomes, drift, and the report."""
