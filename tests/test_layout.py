import ast
from pathlib import Path

import rulemine

PACKAGE = Path(rulemine.__file__).parent
LAYERS = """version errors options progress compiled storage graph readers
    rules+matching+evaluation+embedding+mining prediction+reasoning exports report api __init__ cli
    __main__"""


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("rulemine"):
            yield from node.module.split(".")[1:2] or [alias.name for alias in node.names]


def test_imports_point_one_way():
    place = {name: n for n, layer in enumerate(LAYERS.split()) for name in layer.split("+")}
    backwards = [
        (str(path.relative_to(PACKAGE)), layer)
        for path in PACKAGE.rglob("*.py")
        for layer in imported_layers(path)
        if place[layer] > place[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
    ]
    assert backwards == []
