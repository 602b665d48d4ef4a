"""Table schemas, the one reader of a user's table, and tables of results."""
