"""Trains a model with no classes: what healthy sensors look like. It needs no torch."""
