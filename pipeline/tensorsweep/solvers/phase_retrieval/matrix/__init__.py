"""Phase retrieval of frames that form a low-rank matrix."""
