"""Metrics, baselines and ablations."""
