"""A runtime that loads and runs .tflite models. Private."""
