"""The whole posterior under a convex penalty, by gradient-based Markov chains."""
