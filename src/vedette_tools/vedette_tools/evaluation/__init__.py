"""How a model holds up when sensors fail, and whether it beats something simpler."""
