"""Composes the stages into the jobs that users call."""
