"""`vedette` as a process of its own, for tests that send it signals."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

# A shell starts its background jobs with SIGINT ignored.
START = """
import os, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
from vedette_tools.cli import main
"""


@contextmanager
def command(*arguments, first=""):
    line = [sys.executable, "-c", f"{START}{first}\nmain()", *map(str, arguments)]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        try:
            yield run
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def ending(run):
    """Workers hold the command's stderr, so this waits for them too."""
    return run.communicate(timeout=60)[1], run.returncode


def workers_of(pid, loaded):
    return [
        int(child)
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes()
        and loaded in Path(f"/proc/{child}/maps").read_bytes()
    ]
