"""From a user's files to clean sensor data."""
