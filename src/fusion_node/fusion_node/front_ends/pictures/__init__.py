"""What a camera sees at full resolution: regions that stand out, and their tracks."""
