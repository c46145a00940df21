"""Photographs and thermal frames as arrays, and their alignment."""
