"""Fusion of the reports into decisions, and of decisions into events."""
