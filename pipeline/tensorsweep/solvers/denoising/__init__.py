"""Denoising an image or a volume through its patches."""
