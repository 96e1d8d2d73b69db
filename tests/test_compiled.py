import _thread
import importlib
import signal
import sys

import pytest
from numba.core.registry import cpu_target

from rulemine.api.pipeline import REHEARSAL
from rulemine.compiled import ahead, kernel

CALLEE = """
from typing import NamedTuple
from rulemine.compiled import kernel

class Pair(NamedTuple):
    left: int
    right: int

FACTOR = 2

@kernel
def scale(x):
    return FACTOR * x

def unrelated():
    return "before"
"""
CALLER = """
import callee
from callee import scale
from rulemine.compiled import kernel

@kernel
def by_name(pair):
    return scale(pair.left) + 1

@kernel
def by_module(pair):
    return callee.scale(pair.left) + 1
"""


@pytest.fixture(params=["by_name", "by_module"])
def call(request, tmp_path, monkeypatch):
    """Imports both modules afresh. Gives the kernel's result, and whether it was cached."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "caller.py").write_text(CALLER)

    def call(callee=CALLEE):
        (tmp_path / "callee.py").write_text(callee)
        importlib.invalidate_caches()
        function = getattr(importlib.import_module("caller"), request.param)
        result = function(sys.modules["callee"].Pair(left=10, right=7))
        del sys.modules["caller"], sys.modules["callee"]
        return result, bool(function.from_python.stats.cache_hits)

    assert call() == (21, False)
    return call


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ("FACTOR * x", "FACTOR + x", 13),
        ("FACTOR = 2", "FACTOR = 3", 31),
        ("left: int\n    right: int", "right: int\n    left: int", 21),
    ],
)
def test_a_kernel_follows_a_change_in_another_module(call, old, new, result):
    assert call(CALLEE.replace(old, new)) == (result, False)
    assert call(CALLEE.replace(old, new)) == (result, True)


def test_an_unrelated_edit_compiles_nothing(call):
    assert call("\n\n" + CALLEE.replace("before", "after")) == (21, True)


def test_a_damaged_cache_heals_itself(call, tmp_path):
    for damage in (lambda code: b"", lambda code: code[:999] + bytes(999) + code[1998:]):
        for path in tmp_path.rglob("*.nbc"):
            path.write_bytes(damage(path.read_bytes()))
        assert call() == (21, False)
        assert call() == (21, True)


def test_kernels_with_and_without_bounds_checks_are_cached_apart(call, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("numba.config.BOUNDSCHECK", 0)
        assert call() == (21, False)
    assert call() == (21, True)


def test_ctrl_c_is_heard_while_llvm_makes_machine_code(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def interrupted(module, code):
        _thread.interrupt_main()
        hook(module, code)

    engine = cpu_target.target_context.codegen()._engine._ee
    hook = engine._object_cache_notify
    monkeypatch.setattr(engine, "_object_cache_notify", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            kernel(lambda x: x + 1)(1)
    finally:
        signal.signal(signal.SIGINT, before)


def test_only_a_first_run_compiles_ahead_and_its_process_ends_with_it(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    started, start = [], ahead._start
    monkeypatch.setattr(ahead, "_start", lambda s: started.append(start(s)) or started[-1])
    with pytest.raises(KeyboardInterrupt), ahead.compiling_ahead("while True: pass", "job"):
        raise KeyboardInterrupt
    for _ in range(2):
        with ahead.compiling_ahead("import rulemine", "job"):
            assert started[1].wait() == 0
    assert len(started) == 2 and started[0].returncode not in (None, 0)


def test_the_process_that_compiles_ahead_ends_when_its_parent_is_gone():
    with ahead._start("while True: pass") as process:
        process.stdin.close()
        assert process.wait(60) == 0


def test_the_script_that_compiles_ahead_runs():
    exec(REHEARSAL)


def test_only_the_wrapper_of_a_kernel_is_left_unoptimised():
    double = kernel(lambda x: 2 * x).from_python
    double._cache.disable()  # a cached kernel has no instructions left to show
    assert double(21) == 42
    module = double.overloads[double.signatures[0]].library._final_module
    plain = [f.name for f in module.functions if b"optnone" in b" ".join(f.attributes)]
    assert len(plain) == 1 and "cpython" in plain[0]
