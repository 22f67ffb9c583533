"""Figures, view models, HTML and PDF."""
