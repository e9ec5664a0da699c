"""The conformance suite for XMOS lib_nn pooling."""
