"""How the library tells its caller of trouble. It never prints."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vedette_core.errors import VedetteError

Warn = Callable[[str], object]


class VedetteWarning(UserWarning):
    """Something that a command would print as a warning or a note. The work goes on."""


def warn_caller(text: str) -> None:
    """Issue `text` as a VedetteWarning, at the line that called into the library."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("vedette.", "vedette_")):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, VedetteWarning, stacklevel=level)


def warn_of(warn: Warn, *texts: str) -> None:
    """Pass on each text that is not empty."""
    for text in filter(None, texts):
        warn(text)


@contextmanager
def needing_torch() -> Iterator[None]:
    """Turns a failed import in the block into a VedetteError that says what to install."""
    from vedette_core.missing import explain_missing

    try:
        yield
    except ImportError as error:
        raise VedetteError(explain_missing(error)) from error
