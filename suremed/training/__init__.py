"""Recipes and the steps that train a bundle."""
