"""Scaling, the network, training, importing, the bundle, scorers and metrics."""
