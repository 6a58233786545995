"""The posterior of `patches` and `dipoles`. docs/patches.md has the model."""
