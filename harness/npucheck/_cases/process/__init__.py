"""Cases of the processors: their files, their reduction and their stand-alone C."""
