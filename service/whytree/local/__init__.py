"""A version at work in the caller's own process, on tables that no service sees."""
