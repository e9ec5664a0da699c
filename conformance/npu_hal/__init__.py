"""Conformance tests of the SynapticOS NPU HAL."""
