"""Labelled bags as windows on disk."""
