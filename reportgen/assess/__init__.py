"""From scores to a status."""
