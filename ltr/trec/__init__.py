"""TREC's formats and measures: runs, qrels, submissions, evaluation and significance."""
