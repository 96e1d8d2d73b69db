import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import rulemine

ROOT = Path(__file__).parents[1]
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
# Tests run side by side, and threads that wait by spinning would take each other's cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public graphs and reference counts, which the repository doesn't hold."""
    folder = Path(os.environ.get("RULEMINE_SHARED", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no public data at {folder}; set RULEMINE_SHARED to its folder")
    return folder


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    """`rulemine mine --length 2`, saved. Tests share it, so none may change it."""
    return rulemine.mine(length=2, out=tmp_path_factory.mktemp("runs") / "sample")
