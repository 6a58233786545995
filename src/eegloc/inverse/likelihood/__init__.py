"""The data as a prior sees it."""
