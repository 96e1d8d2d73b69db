"""The decorators of numba kernels. numba is imported only when a kernel is first called."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any

Function = Callable[..., Any]


class Kernel:
    """A function that allocates nothing, compiled to run without the GIL.

    Without allocation it needs no reference counts, which would cost more than a short walk does.
    It is inlined into kernels that call it, since passing tuples of arrays costs as much.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.from_python(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self.function.__qualname__

    @cached_property
    def from_python(self) -> Any:
        from rulemine.compiled.dispatchers import Entry

        return Entry(self.function)

    @cached_property
    def from_kernels(self) -> Any:
        from rulemine.compiled.dispatchers import Inlined

        return Inlined(self.function)

    @cached_property
    def _numba_type_(self) -> Any:
        from numba.core.registry import cpu_target

        callee, typing = self.from_kernels, cpu_target.typing_context
        typing.refresh()
        return typing.resolve_value_type(callee)


def kernel(function: Function) -> Function:
    return Kernel(function)


def jitable(function: Function) -> Function:
    """A function that kernels can call, and that stays plain Python for every other caller."""
    made = Kernel(function)
    made.from_python = function
    return made


class Intrinsic(Kernel):
    """A function that gives LLVM instructions for kernels to use, as numba's `intrinsic` takes."""

    @cached_property
    def from_kernels(self) -> Any:
        from numba.extending import intrinsic

        return intrinsic(self.function)
