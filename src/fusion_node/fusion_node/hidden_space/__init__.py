"""Windows to hidden estimates, and estimates to class probabilities."""
