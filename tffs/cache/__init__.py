"""Versioned blocks in front of every backend, with read-ahead and a pruning thread."""
