"""Readers and downloads that give a Dataset."""
