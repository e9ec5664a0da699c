"""Stand-ins for the parts of a bench that we do not have: a probe, a chip and a bad cable."""
