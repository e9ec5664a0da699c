"""The tests of a runtime for .tflite models."""
