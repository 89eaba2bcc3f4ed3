"""From the ledger to a result store."""
