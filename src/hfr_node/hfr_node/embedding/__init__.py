"""From an aligned face to its embedding, for each modality."""
