"""An engine's own level: following it from flight to flight, and the shifts that leave it."""
