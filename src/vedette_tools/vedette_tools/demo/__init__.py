"""The demo's portrait and its score."""
