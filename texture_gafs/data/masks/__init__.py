"""Masks, polygons and run lengths: which image each belongs to, and what its values mean."""
