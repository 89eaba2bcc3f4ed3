"""Phase retrieval of each frame alone."""
