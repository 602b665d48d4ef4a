"""Model: candidates, features and a ranker, which are fitted, saved and applied as one."""
