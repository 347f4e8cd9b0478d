"""The HTTP interface: blueprints, schemas and errors."""
