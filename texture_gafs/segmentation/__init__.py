"""Segmentation, from annotated images to a class for every pixel and a report."""
