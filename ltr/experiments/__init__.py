"""Studies of a dataset: cross-validation, ablation, weights and fusion, with their reports."""
