"""From posteriors to tables, maps and figures."""
