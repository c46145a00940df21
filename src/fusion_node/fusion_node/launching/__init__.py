"""Which nodes to start for a rig."""
