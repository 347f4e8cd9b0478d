"""Models that other libraries made. Each reader gives a `ForeignModel`, and `building` makes that ours."""
