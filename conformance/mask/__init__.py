"""Conformance tests of Ascend's aclnnMaxPool2dWithMask."""
