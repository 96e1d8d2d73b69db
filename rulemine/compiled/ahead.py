"""On a first run, a second process compiles the kernels that the first will need later."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rulemine.compiled import kernel
from rulemine.version import __version__

PRELUDE = """
import gc, os, threading
gc.disable()
threading.Thread(target=lambda: os.read(0, 1) or os._exit(0), daemon=True).start()
"""
"""It is too brief to need garbage collected. Its standard input closes however the parent ends."""


@contextmanager
def compiling_ahead(script: str, job: str) -> Iterator[None]:
    """Run a script that calls kernels, beside the `with` block, unless such a `job` has run.

    The two share only the cache, whose files are checked. So the script may fail or be stopped at
    any point, and whatever it hasn't compiled is compiled when it is called.
    """
    import numba
    import numpy
    from numba.core.caching import FunctionCache

    with ExitStack() as stack:
        marker = None
        with suppress(RuntimeError, OSError):  # no writable cache, or no way to start a process
            folder = FunctionCache(kernel).cache_path
            versions = __version__, numba.__version__, numpy.__version__
            marker = Path(folder, "-".join([job, *versions, sys.implementation.cache_tag]))
            if not marker.exists() and sys.executable and not hasattr(sys, "frozen"):
                stack.callback(stack.enter_context(_start(script)).kill)
        yield
    if marker:
        with suppress(OSError):
            marker.touch()


def _start(script: str) -> "subprocess.Popen[bytes]":
    """It imports from where this process does, and never from the working folder besides."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command, nowhere = [sys.executable, "-P", "-c", PRELUDE + script], subprocess.DEVNULL
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere
    )
