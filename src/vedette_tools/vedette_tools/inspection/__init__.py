"""What is in a bag: its timing, a starting rig, and a plot to label from."""
