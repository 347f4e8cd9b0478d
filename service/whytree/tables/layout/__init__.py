"""Where the table lies among the cells of a sheet or a CSV file."""
