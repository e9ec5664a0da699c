"""From judged cases to verdicts: the tally, waivers and blame. Private."""
