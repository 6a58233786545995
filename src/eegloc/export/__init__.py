"""Figures, and files for other programs."""
