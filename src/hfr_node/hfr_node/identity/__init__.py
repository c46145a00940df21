"""The gallery, and putting names to faces."""
