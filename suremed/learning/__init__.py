"""Improving a bundle from the reports that a site has signed."""
