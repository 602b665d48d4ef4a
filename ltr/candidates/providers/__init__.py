"""The venue sources, one to a file. `ltr.candidates.registry` lists them."""
