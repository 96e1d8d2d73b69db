"""How a stored run, check or compressed graph is recognised."""

import hashlib
import json
from pathlib import Path
from typing import Any

RUN_MANIFEST, RUN_FORMAT, RUN_VERSION = "run.json", "rulemine run", 2
CHECK_MANIFEST, CHECK_FORMAT, CHECK_VERSION = "check.json", "rulemine check", 2
CHECK_TABLES = ("rules", "skipped")
COMPRESSED_SIGNATURE = b"rulemine facts\n\0"
PENDING = ".rulemine-pending"
"""In a run's folder: a finished run whose files are being copied over those of the earlier one."""


def run_manifest(folder: Path) -> dict[str, Any] | None:
    """What the folder's run.json says, if a run wrote it."""
    match manifest := read_json(folder / RUN_MANIFEST):
        case {"format": name, "format_version": int(), "files": dict()} if name == RUN_FORMAT:
            return manifest
        case {"format": name, "format_version": int(n)} if name == RUN_FORMAT and n > RUN_VERSION:
            return manifest | {"files": {}}
    return None


def run_hashes(folder: Path) -> dict[str, list[str]]:
    """The files of the folder's run and of a pending one, each with its hashes as written."""
    hashes: dict[str, list[str]] = {}
    for place in (folder, folder / PENDING):
        if manifest := run_manifest(place):
            for name, digest in (
                manifest["files"] | {RUN_MANIFEST: sha256(place / RUN_MANIFEST)}
            ).items():
                hashes.setdefault(name, []).append(digest)
    return hashes


def check_manifest(folder: Path) -> dict[str, Any] | None:
    """What the folder's check.json says, if a check wrote it."""
    manifest = read_json(folder / CHECK_MANIFEST)
    return manifest if manifest.get("format") == CHECK_FORMAT else None


def read_json(path: Path) -> dict[str, Any]:
    """Empty unless the file holds a JSON object."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
