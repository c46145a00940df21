"""Labels and their splits."""
