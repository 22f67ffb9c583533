"""The notebook's recipe."""
