"""The pages: a report for each recording, and the index. Each is one file that needs no network."""
