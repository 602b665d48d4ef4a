"""Protocols: the ways to get training and test requests from a dataset, one in each file."""
