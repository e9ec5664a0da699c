"""One run: pytest's side, its workers, signals, replays and reduction. Private."""
