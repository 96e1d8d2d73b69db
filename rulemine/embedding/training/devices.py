"""Where torch computes, and with how many threads.

The floating-point mode is never changed: a thread of torch's pool would inherit it for good.
Training keeps clear of the slow denormal numbers by not producing them (see softmax.py).
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from rulemine.errors import LimitError, OptionError

_forked = False


def _after_fork() -> None:
    """OpenMP's threads don't survive a fork, and torch would wait for them for ever."""
    global _forked
    _forked = True
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """Limit torch to `threads` threads within, or to one in a forked process."""
    before = torch.get_num_threads()
    torch.set_num_threads(1 if _forked else threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def choose_device(name: str) -> tuple[torch.device, list[str]]:
    """A device that has been seen to work, and a notice if `auto` had to pass over a GPU."""
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", str(name)):
        raise OptionError(f"--device must be auto, cpu, cuda or cuda:N, not {name!r}.")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu"), []
    gpu = torch.device("cuda" if name == "auto" else name)
    if (gpu.index or 0) >= (count := torch.cuda.device_count()) and name != "auto":
        raise OptionError(f"--device {name}: torch finds {count} GPUs here. Use --device cpu.")
    try:  # torch also counts a GPU that is full, or that this build has no code for
        ones = torch.ones(8, 8, device=gpu)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        problem = f"torch can't use the GPU ({str(error).strip().partition(chr(10))[0]})"
        if name != "auto":
            raise OptionError(f"--device {name}: {problem}. Use --device cpu.") from error
        return torch.device("cpu"), [f"Training on the CPU, since {problem}."]
    return gpu, []


@contextmanager
def gpu_memory_errors() -> Iterator[None]:
    """Running out of memory becomes a message. cuBLAS and the driver raise plain RuntimeErrors."""
    try:
        yield
    except RuntimeError as error:
        full = re.search("CUDA.*out of memory|CUBLAS_STATUS_ALLOC_FAILED", str(error))
        if not (full or isinstance(error, torch.cuda.OutOfMemoryError)):
            raise
        raise LimitError(
            "The GPU ran out of memory. Give a smaller --dim or --batch-size, or use --device cpu."
        ) from error
