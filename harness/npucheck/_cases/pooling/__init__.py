"""Pooling cases as data."""
