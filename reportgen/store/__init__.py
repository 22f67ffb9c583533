"""The run record and result files, written atomically."""
