"""Rank one request at a time with a model that stays warm, and follows its files."""
