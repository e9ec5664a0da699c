"""What a test in conformance/ works with, and the loop behind it. Private."""
