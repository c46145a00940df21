"""Messages to windows on the grid of stamp time, and windows to frames."""
