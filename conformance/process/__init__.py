"""Conformance tests of the nine SynapticOS processors."""
