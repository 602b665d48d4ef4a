"""Category × context candidate generation and venue sources."""
