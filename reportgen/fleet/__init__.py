"""Sensor histories: reading, validating, the catalogue and the simulator."""
