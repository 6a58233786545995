"""Planting known sources, to measure how well a set-up localises."""
