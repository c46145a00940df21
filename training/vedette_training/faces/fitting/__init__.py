"""The adapter's training loop."""
