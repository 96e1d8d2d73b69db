"""The package keeps the shape that docs/architecture.md describes."""

import ast
import re
from collections import Counter
from pathlib import Path

import rulemine

PACKAGE = Path(rulemine.__file__).parent
LAYERS = """version errors options progress compiled primitives storage graph readers rules
    matching evaluation embedding mining prediction reasoning exports report api
    __init__ cli __main__"""
MODULES = list(PACKAGE.rglob("*.py"))


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("rulemine"):
            yield from node.module.split(".")[1:2] or [alias.name for alias in node.names]


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_imports_point_one_way():
    place = LAYERS.split().index
    backwards = [
        (str(path.relative_to(PACKAGE)), layer)
        for path in MODULES
        for layer in imported_layers(path)
        if place(layer) > place(layer_of(path))
    ]
    assert backwards == []


def test_a_folder_has_about_a_dozen_modules_at_most():
    sizes = Counter(path.parent for path in MODULES if path.stem != "__init__")
    assert max(sizes.values()) <= 13, sizes


def test_exports_and_the_report_match_no_rule_themselves():
    formatting = [path for path in MODULES if layer_of(path) in ("exports", "report")]
    assert formatting
    assert not any("matching" in imported_layers(path) for path in formatting)


def test_the_architecture_page_lists_the_layers_in_their_order():
    page = (PACKAGE.parent / "docs/architecture.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\w+)/` \|", page, re.M)
    assert listed == [layer for layer in LAYERS.split() if (PACKAGE / layer).is_dir()]
