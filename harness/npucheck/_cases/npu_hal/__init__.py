"""NPU HAL sequences as data."""
