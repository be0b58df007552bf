"""The sparse additive learner. `stages.py` lists its stages, and `constants.py` holds its constants."""
