"""Cases that are a list of calls to code that keeps state. Private."""
