"""Trains a fusion model: one generator and classifier for each sensor, then calibration."""
