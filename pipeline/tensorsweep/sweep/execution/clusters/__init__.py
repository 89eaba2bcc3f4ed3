"""Where the workers run. One module a kind of cluster."""
