"""The conformance suite: for each API, its strategies and its tests."""
