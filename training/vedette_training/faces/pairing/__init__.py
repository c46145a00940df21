"""Builds a training set from bags of a visible camera and another, with no labelling."""
