"""Where the agent runs: each target gives a byte stream, a restart and a description. Private."""
