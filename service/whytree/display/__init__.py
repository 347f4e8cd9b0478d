"""What the console's pages and the report share: the wording of figures, charts, and parts of pages."""
