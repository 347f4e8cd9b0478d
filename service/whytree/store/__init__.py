"""SQLAlchemy tables, sessions and queries."""
