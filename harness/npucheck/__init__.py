"""A harness and conformance suite for embedded neural-network APIs.

The public modules are `npucheck.oracle`, `npucheck.clients` and `npucheck.device`. This one
imports nothing, because pytest loads it in every run wherever npucheck is installed.
"""
