"""Studies: each recording is carried to the template cortex, then subjects are averaged and tested."""
