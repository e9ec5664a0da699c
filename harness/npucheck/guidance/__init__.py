"""Steers the search by what the code under test does, as a traced build of it tells."""
