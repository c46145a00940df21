"""From a trained network to a model, with settings from validation data."""
