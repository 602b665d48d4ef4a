"""The pages to suggest and judge venues."""
