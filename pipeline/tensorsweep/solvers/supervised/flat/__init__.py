"""Baselines that flatten the samples."""
