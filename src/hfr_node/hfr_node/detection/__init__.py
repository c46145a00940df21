"""Finding upright faces in a frame."""
