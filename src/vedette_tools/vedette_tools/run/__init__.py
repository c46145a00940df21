"""The processes of `vedette run`."""
