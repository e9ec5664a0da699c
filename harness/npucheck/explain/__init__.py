"""From a test's failures to its bugs, each with a condition that experiments found. Private."""
