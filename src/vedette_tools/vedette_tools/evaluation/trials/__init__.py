"""Each recording, replayed with each fault."""
