"""Keeps a user from starting the same nodes twice on one computer."""

import fcntl
import os
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vedette_core.errors import VedetteError
from vedette_core.launch.command import NodeSpec


@contextmanager
def claim_names(nodes: Sequence[NodeSpec]) -> Iterator[None]:
    """Raises VedetteError if another run holds one of the names in this ROS domain.

    Each name locks one byte of an empty file. Unlike an entry in DDS, a lock is seen at once and
    ends with its process.
    """
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    path = Path(tempfile.gettempdir(), f"vedette-{os.getuid()}.lock")
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "rb+") as file:
        for node in nodes:
            name = f"/{node.namespace.strip('/')}".rstrip("/") + f"/{node.name}"
            place = zlib.crc32(f"{domain}{name}".encode())
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)
            except (BlockingIOError, PermissionError):
                raise VedetteError(
                    f"another `vedette run` already runs {name} in ROS domain {domain}; "
                    "stop that one, or give this one a --namespace"
                ) from None
        yield
