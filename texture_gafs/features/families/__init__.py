"""The texture features, in a file for each family: its kernels, its passes, and its features' names and meanings."""
