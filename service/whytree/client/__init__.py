"""The Python client. It speaks HTTP only, and imports nothing of the service."""
