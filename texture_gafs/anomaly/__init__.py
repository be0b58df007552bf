"""Anomaly detection, from images of good parts to heat maps and a report."""
