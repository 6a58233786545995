"""One file for each format that takes more than a call to MNE."""
