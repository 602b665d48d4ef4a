"""One reader for each layout in which a dataset is published."""
