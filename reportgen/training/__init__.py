"""Making a detector."""
