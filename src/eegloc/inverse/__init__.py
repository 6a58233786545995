"""From a whitened problem to a posterior. Arrays and a mesh only: no files or MNE objects."""
