"""Where torch computes, and with how many threads.

The floating-point mode is never changed: a thread of torch's pool would inherit it for good.
Training keeps clear of the slow denormal numbers by not producing them (see softmax.py).
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from rulemine.errors import OptionError


@contextmanager
def arithmetic(threads: int) -> Iterator[None]:
    """Torch uses `threads` threads within, and the caller's number again afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", str(name)):
        raise OptionError(f"--device must be auto, cpu, cuda or cuda:N, not {name!r}.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        raise OptionError(f"--device {name}: torch finds {count} GPUs here. Use --device cpu.")
    return device
