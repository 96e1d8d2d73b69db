import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Kernels compiled with bounds checks must not share a cache with the ones that users run.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache/numba"))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public graphs and reference counts, which the repository doesn't hold."""
    folder = Path(os.environ.get("RULEMINE_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no public data at {folder}; set RULEMINE_SHARED to its folder")
    return folder
