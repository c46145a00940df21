"""The labels of `vedette record`."""
