"""The numbers of a report. Arrays have replicates along their last axis."""
