"""The posterior over a few dipoles. docs/dipoles.md has the model."""
