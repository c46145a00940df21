"""Settings files: the rig and its sections."""
