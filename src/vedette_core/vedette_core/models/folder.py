"""A model on disk: a JSON manifest, and files that it lists with their hashes. No pickle.

Files are named after their content and the manifest is replaced last, so a kill or a full disk
while overwriting a model leaves the old one or the new one, whole.
"""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, StringConstraints, ValidationError

from vedette_core.arrays import Array
from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path

MANIFEST = "manifest.json"
_ARRAYS = "arrays.npz"
_REMEDY = "copy the whole folder again, or train again"


class _Header(BaseModel):
    kind: str
    format: int


class _Manifest(_Header):
    id: str
    details: dict[str, Any]
    files: dict[Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")], str]

    def content_id(self) -> str:
        return _sha256(json.dumps([self.details, self.files], sort_keys=True).encode())[:16]

    def stored_name(self, name: str) -> str:
        return f"{Path(name).stem}.{self.files[name][:8]}{Path(name).suffix}"


@dataclass(frozen=True)
class ModelFolder:
    """`id` is a hash of everything in the model."""

    id: str
    format: int
    details: dict[str, Any]
    files: dict[str, bytes]
    arrays: dict[str, Array]


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_manifest(folder: Path, kind: str, newest_format: int) -> _Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise VedetteError(f"{folder} is not a {kind} model: {cause}; give training's --out folder")
    text = path.read_bytes()
    try:
        header = _Header.model_validate_json(text)
        if header.kind != kind:
            raise VedetteError(f"{folder} holds a {header.kind} model; give a {kind} model here")
        if header.format > newest_format:
            raise VedetteError(
                f"{path} has format {header.format}, and this Vedette reads up to "
                f"{newest_format}; upgrade Vedette"
            )
        return _Manifest.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"{part}: " for part in first["loc"])
        raise VedetteError(f"{path} is damaged ({key}{first['msg']}); {_REMEDY}") from None


def read_model_folder(folder: Path, *, kind: str, newest_format: int) -> ModelFolder:
    """The model, checked against its hashes. Refuses another kind, or a newer format."""
    manifest = _read_manifest(folder, kind, newest_format)
    if manifest.id != manifest.content_id():
        raise VedetteError(f"{folder / MANIFEST} was changed after training; {_REMEDY}")
    files = {}
    for name, digest in manifest.files.items():
        path = folder / manifest.stored_name(name)
        if not path.is_file():
            raise VedetteError(f"{path} is missing; {_REMEDY}")
        files[name] = path.read_bytes()
        if _sha256(files[name]) != digest:
            raise VedetteError(f"{path} is damaged (its hash differs); {_REMEDY}")
    with np.load(io.BytesIO(files.pop(_ARRAYS))) as arrays:
        return ModelFolder(manifest.id, manifest.format, manifest.details, files, dict(arrays))


def check_destination(folder: Path, *, kind: str, format: int) -> None:
    """Refuse, before any training time is spent, a place where a model must not be written."""
    if folder.is_file():
        raise VedetteError(f"{folder} is a file; give a folder for the model")
    if (folder / MANIFEST).exists():
        try:
            _read_manifest(folder, kind, format)
        except VedetteError:
            raise VedetteError(
                f"{folder / MANIFEST} is not a {kind} model's that this Vedette can replace; "
                "give another folder"
            ) from None


def write_model_folder(
    folder: Path,
    *,
    kind: str,
    format: int,
    details: Mapping[str, Any],
    files: Mapping[str, bytes],
    arrays: Mapping[str, Array],
) -> str:
    """Write or replace a model, and return its id. `details` must be JSON values."""
    check_destination(folder, kind=kind, format=format)
    packed = io.BytesIO()
    np.savez(packed, **arrays)  # type: ignore[arg-type, unused-ignore]
    contents = {**files, _ARRAYS: packed.getvalue()}
    hashes = {name: _sha256(content) for name, content in contents.items()}
    plain_details = json.loads(json.dumps(details, allow_nan=False))
    manifest = _Manifest(kind=kind, format=format, id="", details=plain_details, files=hashes)
    manifest.id = manifest.content_id()
    stored = {manifest.stored_name(name): content for name, content in contents.items()}
    text = json.dumps(manifest.model_dump(), indent=1) + "\n"

    old = _read_manifest(folder, kind, format) if (folder / MANIFEST).exists() else None
    with atomic_path(folder) as draft:
        draft.mkdir()
        for name, content in stored.items():
            (draft / name).write_bytes(content)
        if old is None:
            (draft / MANIFEST).write_text(text)
    if old is not None:
        with atomic_path(folder / MANIFEST) as draft:
            draft.write_text(text)
        for name in {old.stored_name(name) for name in old.files} - stored.keys():
            (folder / name).unlink(missing_ok=True)
    return manifest.id
