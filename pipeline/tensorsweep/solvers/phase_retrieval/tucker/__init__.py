"""Phase retrieval of frames that form a Tucker tensor."""
