"""Tensors and a few notes in one safetensors file, with a checksum over both."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from rulemine.errors import InputError
from rulemine.storage.atomic import replacing


def write_tensors(path: Path, tensors: Mapping[str, Tensor], notes: Mapping[str, Any]) -> None:
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    text = json.dumps(notes)
    with replacing(path) as draft:
        draft.write_bytes(save(plain, metadata={"notes": text, "checksum": _checksum(plain, text)}))


def read_tensors(path: Path, *, fix: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """What `write_tensors` wrote. `fix` ends the message if the file is missing or damaged."""
    try:
        with safe_open(path, framework="pt") as file:
            # Copies, since the file may be replaced while they are in use.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            metadata = file.metadata() or {}
        intact = metadata.get("checksum") == _checksum(tensors, metadata.get("notes", ""))
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(f"{path} can't be read: {error}. {fix}") from error
    if not intact:
        raise InputError(f"{path} is damaged, or rulemine didn't write it. {fix}")
    return tensors, json.loads(metadata["notes"])


def _checksum(tensors: Mapping[str, Tensor], text: str) -> str:
    checksum = zlib.crc32(text.encode())
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name} {tensor.dtype} {list(tensor.shape)}".encode(), checksum)
        checksum = zlib.crc32(tensor.numpy().ravel().data, checksum)
    return f"{checksum:08x}"
