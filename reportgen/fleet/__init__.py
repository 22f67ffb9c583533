"""The fleet as a value, and where one comes from."""
