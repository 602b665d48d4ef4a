"""Judgment files, grade scales, pooling and the store of collected judgments."""
