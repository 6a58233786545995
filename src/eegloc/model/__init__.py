"""The types that pass between stages."""
