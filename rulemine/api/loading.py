"""`load`: whatever a folder holds."""

from os import PathLike
from typing import Any

from rulemine.api.checked import Checked
from rulemine.api.run import Run
from rulemine.storage.folder import as_path
from rulemine.storage.manifests import check_manifest, run_hashes


def load(folder: str | PathLike[str]) -> Any:
    """Open a saved run, which gives a Run, or a saved check."""
    folder = as_path(folder)
    return (Checked if check_manifest(folder) and not run_hashes(folder) else Run).load(folder)
