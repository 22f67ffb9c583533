"""Detectors from autoencoders that others trained."""
