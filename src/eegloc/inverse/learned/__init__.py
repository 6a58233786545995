"""Learned priors and gradient-based samplers. JAX is imported only by the modules that train or sample."""
