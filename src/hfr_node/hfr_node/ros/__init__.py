"""The face node."""
