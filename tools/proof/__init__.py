"""Proof that the suite catches bugs and spares correct code: `python -m tools.proof --help`."""
