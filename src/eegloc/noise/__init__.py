"""The noise in space and time."""
