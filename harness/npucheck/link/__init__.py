"""Frames to and from one agent, over a pipe or a link that may lose them. Private."""
