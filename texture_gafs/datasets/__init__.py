"""The loaders: each reads one form of data into a `Dataset`, and gives it its featurizer, task and splits."""
