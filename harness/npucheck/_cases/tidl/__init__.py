"""TIDL cases as data."""
