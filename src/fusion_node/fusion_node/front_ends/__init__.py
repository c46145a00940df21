"""A window's samples as a network's input."""
