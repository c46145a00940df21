"""Errors that a user can mend. Each message names the cause and the remedy."""


class VedetteError(Exception):
    """Bad input. Commands print it without a traceback; nodes report it."""


class MessageError(VedetteError):
    """One message cannot be used. Its sensor is invalid, and everything else goes on."""
