"""Experiments, ablations and weight studies."""
