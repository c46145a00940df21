"""Sensor fusion that goes on while sensors fail."""
