"""Face recognition on visible and thermal cameras."""
