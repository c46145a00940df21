"""Where the frozen encoders come from."""
