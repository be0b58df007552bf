"""Read CT, MR, PET and other volumes, with their outlines. The readers need the extra `medical`."""
