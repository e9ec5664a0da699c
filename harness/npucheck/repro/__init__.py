"""Reproducers: a folder that shows a failure on its own target, with no npucheck installed."""

from npucheck.repro._folder import repro_files
from npucheck.repro._program import case_program

__all__ = ["case_program", "repro_files"]
