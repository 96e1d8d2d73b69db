"""Find the rules in a knowledge graph, then use them to infer, explain and compress.

>>> import rulemine
>>> run = rulemine.mine(length=2, model="none", no_metrics=True)  # or mine("facts.csv")
>>> run.rules["rule"][0]
'BornInCity(a, b) ∧ CityOfCountry(b, c) ⇒ Nationality(a, c)'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulemine.errors import RulemineError
from rulemine.version import __version__

if TYPE_CHECKING:
    from rulemine.api.checking import check
    from rulemine.api.compressing import compress, expand
    from rulemine.api.describing import describe
    from rulemine.api.loading import load
    from rulemine.api.pipeline import mine, train
    from rulemine.api.run import Run
    from rulemine.graph.graph import Graph
    from rulemine.readers.read import read_graph

__all__ = [
    "Graph",
    "RulemineError",
    "Run",
    "__version__",
    "check",
    "compress",
    "describe",
    "expand",
    "load",
    "mine",
    "read_graph",
    "train",
]

# Imported on first use, so that `rulemine --help` loads neither torch nor numba.
_HOMES = {
    "Graph": "graph.graph",
    "Run": "api.run",
    "check": "api.checking",
    "compress": "api.compressing",
    "describe": "api.describing",
    "expand": "api.compressing",
    "load": "api.loading",
    "mine": "api.pipeline",
    "read_graph": "readers.read",
    "train": "api.pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rulemine' has no attribute {name!r}")
    return getattr(import_module(f"rulemine.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
