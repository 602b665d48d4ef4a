"""A fitted pipeline put to use."""
