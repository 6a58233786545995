"""The stages as pure functions, and the maps and tables that posteriors give."""
