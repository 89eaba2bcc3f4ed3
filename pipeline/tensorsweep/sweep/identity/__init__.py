"""What a run depends on: code, files and libraries, and their hashes."""
