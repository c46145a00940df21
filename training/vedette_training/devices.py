"""Where training runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from vedette_core.errors import VedetteError


def find_device(name: str) -> torch.device:
    """`auto` takes CUDA where there is one. Asking for an absent device is an error."""
    available = ["auto", "cpu", *(["cuda"] if torch.cuda.is_available() else [])]
    if name not in available:
        raise VedetteError(
            f"device {name!r} is not available here; choose from {', '.join(available)}"
        )
    return torch.device(available[-1] if name == "auto" else name)


@contextmanager
def one_thread() -> Iterator[None]:
    """For small networks, unless OMP_NUM_THREADS is set.

    More threads gain little there, and stall at every operation when another program has a core.
    """
    before = torch.get_num_threads()
    # A program may set it to 1 after torch has read it.
    torch.set_num_threads(1 if os.environ.get("OMP_NUM_THREADS", "1") == "1" else before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
