"""A head of five tissues from a plain T1."""
