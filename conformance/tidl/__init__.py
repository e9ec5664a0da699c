"""The conformance suite for TIDL custom layers."""
