"""The machine code of kernels, on disk."""

import inspect
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import CodeType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from rulemine.compiled import Function


class CheckedCache(FunctionCache):
    def __init__(self, function: Function, options: dict[str, Any]) -> None:
        super().__init__(function)
        self._cache_file = CheckedFiles(function, options, Path(self.cache_path))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first loading all that numba needs to compile, which takes half a second."""
        return self._load_overload(signature, context)


class CheckedFiles:
    """A kernel's machine code, a file for each signature, in place of numba's own cache files.

    Those are loaded unchecked, and outlive a change in a kernel that another module defines. Here
    a checksum covers the code and all that it was compiled from, so that a damaged or stale file
    is a cache miss.
    """

    def __init__(self, function: Function, options: dict[str, Any], folder: Path) -> None:
        self.function, self.options, self.folder = function, options, folder

    def load(self, key: tuple[Any, ...]) -> Any:
        with suppress(OSError):
            checksum, _, code = self._path(key).read_bytes().partition(b"\n")
            if checksum == self._checksum(key, code):
                return pickle.loads(code)
        return None

    def save(self, key: tuple[Any, ...], compiled: Any) -> None:
        code = dumps(compiled)
        with suppress(OSError):
            self._path(key).write_bytes(self._checksum(key, code) + b"\n" + code)

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature, processor, _ = key
        variant = signature, processor, sys.version_info[:2], numba.config.BOUNDSCHECK
        name = f"{self.function.__module__}.{self.function.__name__}"
        return self.folder / f"{name}-{sha256(repr(variant).encode()).hexdigest()[:16]}.nbc"

    def _checksum(self, key: tuple[Any, ...], code: bytes) -> bytes:
        sources = [*_definition((self.function, key[0]), set())]
        versions = numba.__version__, np.__version__, self.options
        return sha256(repr((sources, versions)).encode() + code).hexdigest().encode()


def _definition(value: Any, seen: set[Any]) -> Iterator[Any]:
    """All that a value puts into machine code: bytecode, constants, callees and tuples' fields."""
    if isinstance(value, tuple | list | numba.types.BaseTuple):
        for part in (getattr(value, "instance_class", None), *value):
            yield from _definition(part, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _definition(value.co_consts, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif not hasattr(value, "__qualname__"):
        yield value
    else:
        yield getattr(value, "__module__", ""), value.__qualname__, getattr(value, "_fields", ())
        function = inspect.unwrap(value)
        if inspect.isfunction(function) and function not in seen:
            seen.add(function)
            if not function.__module__.startswith(("numba", "numpy")):
                yield from _definition(_used_by(function), seen)


def _used_by(function: Any) -> list[Any]:
    """A function's code and defaults, and what its names stand for, also as `module.name`."""
    names, scope = function.__code__.co_names, function.__globals__
    found = [scope[name] for name in names if name in scope]
    modules = [vars(value) for value in found if inspect.ismodule(value)]
    found += [module[name] for module in modules for name in names if name in module]
    found += [cell.cell_contents for cell in function.__closure__ or ()]
    values = [value for value in found if not inspect.ismodule(value)]
    return [function.__code__, function.__defaults__, *values]
