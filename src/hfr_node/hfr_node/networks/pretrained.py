"""The two pretrained files, from `VEDETTE_MODELS` or the model hub, checked by hash."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from vedette_core.errors import VedetteError


class MissingPretrainedError(VedetteError):
    """A pretrained file cannot be had. The message says how to supply it."""


@dataclass(frozen=True)
class Pretrained:
    """A file in a hub repository, with the hash that it must have."""

    repository: str
    file: str
    sha256: str

    def path(self) -> Path:
        """Find the file, downloading it once unless `VEDETTE_MODELS` is set."""
        folder = os.environ.get("VEDETTE_MODELS")
        path = Path(folder).expanduser() / self.file if folder else self._from_hub()
        if not path.is_file():
            raise MissingPretrainedError(f"{path} does not exist. {HOW_TO_SUPPLY}")
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            raise MissingPretrainedError(
                f"{path} is not the published file (SHA-256 {self.sha256}). {HOW_TO_SUPPLY}"
            )
        return path

    def _from_hub(self) -> Path:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(self.repository, self.file)
        try:
            return Path(
                cached if isinstance(cached, str) else hf_hub_download(self.repository, self.file)
            )
        except Exception as error:  # The client's HTTP errors share no base with its own.
            raise MissingPretrainedError(
                f"{self.file} could not be downloaded ({type(error).__name__}). {HOW_TO_SUPPLY}"
            ) from error


SFACE = Pretrained(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
YUNET = Pretrained(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
HOW_TO_SUPPLY = (
    f"Put {SFACE.file} from https://huggingface.co/{SFACE.repository} and {YUNET.file} from "
    f"https://huggingface.co/{YUNET.repository} in one folder, and set VEDETTE_MODELS to it."
)
