"""Single key presses from a terminal."""

import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


def _in_the_background() -> bool:
    """A shell's background job would be stopped if it touched the terminal."""
    with suppress(OSError):
        return os.tcgetpgrp(sys.stdin.fileno()) != os.getpgrp()
    return False


@contextmanager
def key_presses() -> Iterator[Callable[[], str]]:
    """Gives a function that returns the keys pressed since its last call; none off a terminal."""
    if not sys.stdin.isatty() or _in_the_background():
        yield lambda: ""
        return
    terminal = sys.stdin.fileno()

    def pressed() -> str:
        keys = os.read(terminal, 64) if select.select([terminal], [], [], 0)[0] else b""
        # An arrow or function key is an escape and then letters or digits, which mean nothing.
        return keys.partition(b"\x1b")[0].decode(errors="ignore").lower()

    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal)
    try:
        yield pressed
    finally:
        with suppress(termios.error):  # The terminal may have hung up.
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)
