"""Find the rules in a knowledge graph, then use them to infer, explain and compress.

>>> import rulemine
>>> run = rulemine.mine("facts.csv", length=2)
>>> run.rules
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulemine.errors import RulemineError
from rulemine.version import __version__

if TYPE_CHECKING:
    from rulemine.checking import check
    from rulemine.compressing import compress, expand
    from rulemine.graph.graph import Graph
    from rulemine.pipeline import mine, train
    from rulemine.readers.read import read_graph
    from rulemine.run import Run, load

__all__ = [
    "Graph",
    "RulemineError",
    "Run",
    "__version__",
    "check",
    "compress",
    "expand",
    "load",
    "mine",
    "read_graph",
    "train",
]

# Imported on first use, so that `rulemine --help` loads neither torch nor numba.
_HOMES = {
    "Graph": "graph.graph",
    "Run": "run",
    "check": "checking",
    "compress": "compressing",
    "expand": "compressing",
    "load": "run",
    "mine": "pipeline",
    "read_graph": "readers.read",
    "train": "pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rulemine' has no attribute {name!r}")
    return getattr(import_module(f"rulemine.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
