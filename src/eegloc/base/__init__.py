"""Arrays, errors, settings, tables and storage: nothing here knows of EEG."""
