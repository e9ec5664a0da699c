"""report.json, and all that is drawn from it. Private."""
