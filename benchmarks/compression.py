"""How much of each public graph `compress` keeps, and whether it all comes back.

python benchmarks/compression.py [GRAPH ...]
"""

import sys
import time

from common import DATA

import rulemine

GRAPHS = ("umls", "codex-s", "wn18rr", "wn18", "codex-m", "fb15k-237", "fb15k")
COLUMNS = (
    *("graph", "facts", "rules", "exceptions", "share kept", "bytes", "bytes, no rules"),
    *("compress, CPU s", "expand, CPU s"),
)


def measure(name: str) -> list[str]:
    graph = rulemine.read_graph(DATA / name)
    began = time.process_time()
    compressed = rulemine.compress(graph, threads=1)
    between = time.process_time()
    facts = compressed.expand()
    ended = time.process_time()
    if not facts.equals(graph.to_frame()):
        sys.exit(f"{name}: the round trip changed the facts")
    counts = len(graph), len(compressed.rules), compressed.exceptions
    return [
        name,
        *(f"{count:,}" for count in counts),
        f"{compressed.kept_share:.4f}",
        *(f"{size:,}" for size in (len(compressed.data), compressed.plain_bytes)),
        *(f"{seconds:.1f}" for seconds in (between - began, ended - between)),
    ]


def main() -> None:
    rulemine.compress(threads=1)  # compiles the kernels, which later runs find cached
    print("|", " | ".join(COLUMNS), "|\n|" + " --- |" * len(COLUMNS))
    for name in sys.argv[1:] or GRAPHS:
        print("|", " | ".join(measure(name)), "|", flush=True)


if __name__ == "__main__":
    main()
