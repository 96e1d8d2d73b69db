"""On a first run, a second process compiles the kernels that the first will need later."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rulemine.compiled import kernel
from rulemine.version import __version__


@contextmanager
def compiling_ahead(script: str) -> Iterator[None]:
    """Run a script that calls kernels, beside the `with` block, unless the block has run before.

    The two share only the cache, whose files are checked. So the script may fail or be stopped at
    any point, and whatever it hasn't compiled is compiled when it is called.
    """
    from numba.core.caching import FunctionCache

    with ExitStack() as stack:
        marker = None
        with suppress(RuntimeError, OSError):  # no writable cache, or no way to start a process
            folder = FunctionCache(kernel).cache_path
            marker = Path(folder, f"compiled-{__version__}-{sys.implementation.cache_tag}")
            if not marker.exists() and sys.executable and not hasattr(sys, "frozen"):
                stack.callback(stack.enter_context(_start(script)).kill)
        yield
    if marker:
        with suppress(OSError):
            marker.touch()


def _start(script: str) -> "subprocess.Popen[bytes]":
    """It imports from where this process does, and never from the working folder besides."""
    environment, nowhere = (
        os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        subprocess.DEVNULL,
    )
    command = [sys.executable, "-P", "-c", script]
    return subprocess.Popen(command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere)
