"""Cycles left, due dates and the removal plan."""
