"""How training decides, from recorded messages, the way that a sensor is to be read."""
