"""Trained models on disk, and the factory that builds them."""
