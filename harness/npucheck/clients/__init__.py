"""Typed calls to each API on a device. Get one with `device.client(ProcessClient)`."""
