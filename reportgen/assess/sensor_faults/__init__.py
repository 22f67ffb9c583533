"""Whether a sensor, rather than the engine, is at fault."""
