"""Where training runs."""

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
