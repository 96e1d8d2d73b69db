"""Where the tables of records stand in the page's diagram."""

from rulemine.graph.typed.schema import Schema, TableSchema

MAX_TABLES = 60


def layers(schema: Schema) -> list[list[TableSchema]]:
    """The largest tables from left to right, each just after the last that links to it.

    Tables that link to each other in a circle share a layer. In a layer, tables stand in the order
    of the columns that link to them, so that few arrows cross.
    """
    largest = sorted(schema.tables, key=lambda table: -table.rows)[:MAX_TABLES]
    tables = {table.name: table for table in largest}
    targets = {
        table.name: [n for n in (table.extends, *(c.target for c in table.columns)) if n in tables]
        for table in largest
    }
    import networkx as nx

    links: nx.DiGraph[str] = nx.DiGraph()
    links.add_nodes_from(tables)
    links.add_edges_from((name, target) for name in tables for target in targets[name])
    circles = nx.condensation(links)
    found: list[list[TableSchema]] = []
    for generation in nx.topological_generations(circles):
        names = set().union(*(circles.nodes[circle]["members"] for circle in generation))
        linked = [name for layer in found for table in layer for name in targets[table.name]]
        found.append([tables[name] for name in dict.fromkeys([*linked, *tables]) if name in names])
    return found
