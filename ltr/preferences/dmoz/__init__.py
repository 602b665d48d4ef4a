"""DMOZ interests of people and venues."""
