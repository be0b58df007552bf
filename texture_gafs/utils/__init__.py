"""Plumbing: compiling, running in parallel, writing files and formatting values."""
