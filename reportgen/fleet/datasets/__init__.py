"""NASA's files and the simulated fleets."""
