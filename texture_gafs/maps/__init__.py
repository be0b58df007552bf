"""A model's answer at every pixel of an image, a strip at a time."""
