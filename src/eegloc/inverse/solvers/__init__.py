"""The numerical methods behind the priors."""
