"""Simpler calls, for reducing a failure. Private."""
