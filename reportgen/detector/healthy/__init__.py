"""What a healthy engine reads."""
