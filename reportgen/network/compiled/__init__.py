"""Scores and gradients that need no TensorFlow at run time."""
