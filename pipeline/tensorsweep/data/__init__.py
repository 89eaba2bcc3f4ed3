"""Readers for users' files, and the named datasets."""
