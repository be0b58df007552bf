"""Michalski's AQ: the classic learner, and the tolerant covers that propose interactions and score subsets."""
