"""What a sweep leaves behind, and how to read it."""
