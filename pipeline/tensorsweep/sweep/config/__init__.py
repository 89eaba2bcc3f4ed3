"""The config: its schema, the grid language, and plug-ins by name."""
