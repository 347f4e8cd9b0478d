"""The routes of a model's life after go-live."""
