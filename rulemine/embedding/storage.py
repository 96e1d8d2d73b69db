"""Arrays and a few notes in one safetensors file, with a checksum over both."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rulemine.errors import InputError
from rulemine.storage.atomic import replacing


def write_tensors(path: Path, tensors: Mapping[str, ArrayLike], notes: Mapping[str, Any]) -> None:
    plain = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    text = json.dumps(notes)
    with replacing(path) as draft:
        draft.write_bytes(save(plain, metadata={"notes": text, "checksum": _checksum(plain, text)}))


def read_tensors(path: Path, *, fix: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """What `write_tensors` wrote. `fix` ends the message if the file is missing or damaged."""
    try:
        with safe_open(path, framework="numpy") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            metadata = file.metadata() or {}
        intact = metadata.get("checksum") == _checksum(tensors, metadata.get("notes", ""))
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(f"{path} can't be read: {error}. {fix}") from error
    if not intact:
        raise InputError(f"{path} is damaged, or rulemine didn't write it. {fix}")
    return tensors, json.loads(metadata["notes"])


def group_of(tensors: Mapping[str, np.ndarray], group: str) -> dict[str, np.ndarray]:
    """Those named `group.name`, by that name."""
    prefix = f"{group}."
    return {n.removeprefix(prefix): t for n, t in tensors.items() if n.startswith(prefix)}


def _checksum(tensors: Mapping[str, np.ndarray], text: str) -> str:
    checksum = zlib.crc32(text.encode())
    for name, tensor in sorted(tensors.items()):
        header = f"{name} torch.{tensor.dtype} {list(tensor.shape)}"  # as stored files spell it
        checksum = zlib.crc32(tensor.ravel().data, zlib.crc32(header.encode(), checksum))
    return f"{checksum:08x}"
