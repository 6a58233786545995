"""A neural posterior over the number and places of sources, trained on simulations of one set-up."""
