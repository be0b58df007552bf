"""Guard against data leakage: find the examples that are not independent, and the columns that rules must not use."""
