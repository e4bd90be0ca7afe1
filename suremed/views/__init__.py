"""View repair."""
