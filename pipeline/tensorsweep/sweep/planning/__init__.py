"""From a config to its runs: what is cached or stale, what it costs, and where a search goes."""
