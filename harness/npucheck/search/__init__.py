"""The calls that a function allows, and the ways to choose among them. Private."""
