"""Pretrained files, from `VEDETTE_MODELS` or the model hub, checked by hash."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from vedette_core.errors import VedetteError

_LONGEST_WAIT_S = 30


class MissingPretrainedError(VedetteError):
    """A pretrained file cannot be had. The message says how to supply it."""


@dataclass(frozen=True)
class Pretrained:
    """A file in a hub repository, with the hash that it must have, and how a user supplies it."""

    repository: str
    file: str
    sha256: str
    remedy: str

    def path(self) -> Path:
        """Find the file, downloading it once unless `VEDETTE_MODELS` is set."""
        folder = os.environ.get("VEDETTE_MODELS")
        path = Path(folder).expanduser() / self.file if folder else self._from_hub()
        if not path.is_file():
            raise MissingPretrainedError(f"{path} does not exist. {self.remedy}")
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            raise MissingPretrainedError(
                f"{path} is not the published file (SHA-256 {self.sha256}). {self.remedy}"
            )
        return path

    def _from_hub(self) -> Path:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import huggingface_hub as hub

        cached = hub.try_to_load_from_cache(self.repository, self.file)
        if isinstance(cached, str):
            return Path(cached)
        try:
            # With no network this fails at once, where the download would retry for long.
            url = hub.hf_hub_url(self.repository, self.file)
            wait = min(hub.constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_S)
            hub.get_hf_file_metadata(url, timeout=wait)
            return Path(hub.hf_hub_download(self.repository, self.file))
        except Exception as error:  # The client's HTTP errors share no base with its own.
            raise MissingPretrainedError(
                f"{self.file} could not be downloaded ({type(error).__name__}). {self.remedy}"
            ) from error
