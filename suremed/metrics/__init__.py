"""Pure functions that score predictions, for training and evaluation alike."""
