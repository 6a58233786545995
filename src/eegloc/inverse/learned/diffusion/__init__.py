"""A diffusion model of where the cortex is active, and its posterior."""
