"""Fits a trained model to a changed robot, from bags with no labels."""
