"""Whether data fits a detector."""
