"""Learning to rank for contextual venue suggestion, with TREC-style evaluation."""

__version__ = "0.1.0"
