"""Refine covering rules against a loss: add where residuals remain, fit points and ramps together, and prune."""
