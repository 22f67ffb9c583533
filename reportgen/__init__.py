"""Explained anomaly reports for turbofan fleets."""

__version__ = "0.1.0"
