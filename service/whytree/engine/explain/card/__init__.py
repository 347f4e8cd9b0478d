"""A scorecard's answers, and the parts of their explanations."""
