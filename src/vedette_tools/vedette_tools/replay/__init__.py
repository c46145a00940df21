"""Bags through a model, and the results into files."""
