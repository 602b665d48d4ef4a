"""The user study: pools, participants, the store of judgments and its export."""
