"""What a user's code really used while it ran, and whether that has changed since."""
