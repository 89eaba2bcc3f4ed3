"""From a config to a plan, to runs in the ledger, to a dataset."""
