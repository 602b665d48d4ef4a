"""Attendance models and backtests."""
