"""Frames and messages: bytes in, values out, no I/O. Private."""
