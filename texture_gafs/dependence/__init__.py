"""Find out, from the data, which examples depend on each other, so that a split can keep them together."""
