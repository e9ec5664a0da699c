"""Cases as data: their files, and their values as C. Private."""
