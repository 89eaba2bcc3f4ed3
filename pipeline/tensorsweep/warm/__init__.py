"""A process that loads the libraries once, and forks whoever needs them."""
