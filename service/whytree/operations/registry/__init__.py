"""Models and their versions: look-up, history, rules, import and export."""
