"""One module for each way of explaining a score."""
