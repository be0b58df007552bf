"""A folder for each form of data, which reads its files, loads them as a `Dataset`, and serves a saved model."""
