"""Statistics that know nothing of files or models: metrics, splits, survival and novelty."""
