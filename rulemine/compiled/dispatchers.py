"""How a kernel is compiled: to machine code where Python calls it, else only to be inlined.

On its own, numba gives every function two wrappers, optimises it twice and makes its machine code,
and does all that again in each caller. That takes twice as long, for the same machine code.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from llvmlite.binding import create_new_function_pass_manager
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from rulemine.compiled import Function
from rulemine.compiled.cache import CheckedCache

OPTIONS = {
    "nopython": True,
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class Entry(CPUDispatcher):
    """A kernel as Python calls it."""

    def __init__(self, function: Function) -> None:
        super().__init__(function, targetoptions=OPTIONS, pipeline_class=_Compiler)
        with suppress(RuntimeError):  # with no writable folder at all, each process compiles anew
            self._cache = CheckedCache(function, OPTIONS)

    def compile(self, signature: Any) -> Any:
        """On a thread of its own: LLVM calls back into Python, and would swallow a Ctrl-C there."""
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(super().compile, signature).result()
        finally:
            pool.shutdown(wait=False)

    def _compilation_chain_init_hook(self) -> None:
        """Loading from the cache needn't search every installed package for numba's extensions."""


class Inlined(CPUDispatcher):
    """A kernel as other kernels call it."""

    def __init__(self, function: Function) -> None:
        options = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Constants and int32 share the version for int64."""
        plain = map(types.unliteral, args)
        widened = [types.int64 if kind == types.int32 else kind for kind in plain]
        return super().get_call_template(widened, kws)

    def add_overload(self, compiled: Any) -> None:
        """It has no machine code to enter, so its callers know it by its descriptor."""
        descriptor = compiled.fndesc
        self.targetctx.insert_user_function(descriptor, descriptor, [compiled.library])
        self.overloads[compiled.signature.args] = compiled._replace(entry_point=descriptor)


class _Compiler(Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.flags.no_compile = is_inlined = state.flags.forceinline
        library = _InlinedLibrary if is_inlined else _EntryLibrary
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only tidy each, since the entry is optimised as a whole. The wrapper that unpacks
        Python's arguments is long and runs once a call, so it is never optimised."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
            elif not function.is_declaration:
                passes = create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.add_instruction_combine_pass()
                passes.run(function, self._codegen._pass_builder())


class _EntryLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """Once: numba's first round only serves to remove reference counts."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _InlinedLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """It is optimised as a part of each entry."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
