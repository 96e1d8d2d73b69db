"""Reading a graph for a job, and saying how it was understood."""

from typing import Any

from rulemine.graph.graph import Graph
from rulemine.progress import Log
from rulemine.readers.read import read_graph
from rulemine.report.description import Description, account


def describe(graph: Any = None, **options: Any) -> Description:
    """How `read_graph` understands an input: its `tables`, `links` and `relations`."""
    return Description(read_graph(graph, **options))


def give_account(graph: Graph, log: Log) -> None:
    for line in account(graph):
        log.say(line)
    log.notice(graph.source.notices)
