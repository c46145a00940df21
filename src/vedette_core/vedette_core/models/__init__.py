"""Model folders, and the engines that run their networks."""
