"""Compiling the agent with the code under test, cached by content. Private."""
