"""The sections of the fleet report."""
