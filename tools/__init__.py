"""Tools for developing npucheck. They are not in the wheel."""
