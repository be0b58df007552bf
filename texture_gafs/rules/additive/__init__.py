"""The sparse additive learner. `learner.py` lists its stages, and `constants.py` holds its constants."""
