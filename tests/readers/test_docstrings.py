import doctest
import importlib
import pkgutil

from rulemine import readers


def test_the_examples_in_docstrings_run():
    modules = pkgutil.walk_packages(readers.__path__, "rulemine.readers.")
    results = [doctest.testmod(importlib.import_module(module.name)) for module in modules]
    assert sum(result.attempted for result in results) and not any(r.failed for r in results)
