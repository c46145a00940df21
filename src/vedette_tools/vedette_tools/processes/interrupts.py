"""Ctrl-C, SIGTERM and SIGHUP end a command alike: it cleans up, and prints no traceback."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_RETRY_S = 0.05


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """A signal raises KeyboardInterrupt in the block, and the exit code is 128 plus its number.

    One that the process was told to ignore, as by nohup, stays ignored.
    """
    process, report_unraisable = os.getpid(), sys.unraisablehook
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        if os.getpid() != process:  # A forked worker, whose parent cleans up.
            os._exit(128 + number)
        received.append(number)
        if not _is_cleaning_up():
            raise KeyboardInterrupt

    def retry(lost: "sys.UnraisableHookArgs") -> None:
        # Python prints and drops what is raised in a finalizer, and every import runs some.
        if received and lost.exc_type is KeyboardInterrupt:
            threading.Timer(_RETRY_S, os.kill, [process, received[0]]).start()
        else:
            report_unraisable(lost)

    wanted = [number for number in ENDING_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, interrupt) for number in wanted}
    sys.unraisablehook = retry
    try:
        yield
    except BaseException:
        # Libraries turn an interrupt into other errors, such as ImportError.
        if received:
            sys.exit(128 + received[0])
        raise
    finally:
        sys.unraisablehook = report_unraisable
        for number, handler in before.items():
            if signal.getsignal(number) is interrupt:  # A live verb may have set its own.
                signal.signal(number, handler)


def _is_cleaning_up() -> bool:
    error = sys.exc_info()[1]
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
