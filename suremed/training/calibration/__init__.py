"""Probabilities, thresholds and rules of place, chosen on studies that the image model was not fitted to."""
