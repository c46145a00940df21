"""Training, calibration and evaluation of CAIM adapters."""
