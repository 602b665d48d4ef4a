"""Measurements of speed and quality, which docs/benchmarks.md describes."""
