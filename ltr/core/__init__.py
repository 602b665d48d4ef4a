"""What every part shares: tables, errors, ordering, distances, files and the parallel map."""
