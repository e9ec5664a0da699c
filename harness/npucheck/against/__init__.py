"""`run --against`: the same calls on an earlier revision, to tell new failures from old ones."""
