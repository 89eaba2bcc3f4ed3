"""What regression and classification share: one protocol, and the sources of real data."""
