"""A finished detector, and scoring with it."""
