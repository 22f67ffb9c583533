"""This run beside the previous one and the engineers' log."""
