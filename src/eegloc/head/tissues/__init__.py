"""Heads that are volumes of tissue labels."""
