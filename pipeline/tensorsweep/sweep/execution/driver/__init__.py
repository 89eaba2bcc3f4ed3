"""The one process that hands out runs and writes the ledger."""
