"""Draws which rollup reads what: as a tree in the terminal, or with Graphviz."""

from pathlib import Path

import graphviz
from rich.console import Group, RenderableType
from rich.text import Text
from rich.tree import Tree

from pg_rollup.cli.output import printable, text
from pg_rollup.cli.status import NO_ROLLUPS, Status, state_of
from pg_rollup.errors import RollupError

_FORMATS = ("svg", "png", "pdf", "dot")
_FILLS = {"fresh": "#c8e6c9", "pending": "#fff3b0", "unpopulated": "#cde7f7", "paused": "#e1d5f0", "failing": "#f8c4c4"}


def tree(rollups: list[Status]) -> RenderableType:
    """Each source, with its readers below it. A rollup with several sources has its own readers shown once."""
    if not rollups:
        return NO_ROLLUPS
    shown: set[str] = set()

    def branch(name: str, rollup: Status | None) -> Tree:
        label = text(name)
        if rollup:
            label = Text.assemble(text(name, "bold"), "  ", state_of(rollup), text(f"  {rollup['refresh']}", "dim"))
        if name in shown:
            return Tree(label + Text("  (see above)", "dim"))
        shown.add(name)
        node = Tree(label)
        node.children = [branch(reader["name"], reader) for reader in rollups if name in reader["sources"]]
        return node

    roots = [branch(table, None) for table in _tables(rollups)]
    return Group(*roots, *(branch(rollup["name"], rollup) for rollup in rollups if not rollup["sources"]))


def write_picture(rollups: list[Status], file: Path) -> None:
    kind = file.suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise RollupError(f"cannot tell a format from the name {file}", "End it with .svg, .png, .pdf or .dot.")
    graph = _graph(rollups)
    try:
        file.write_bytes(graph.source.encode() if kind == "dot" else graph.pipe(format=kind))
    except graphviz.ExecutableNotFound as error:
        raise RollupError("the program dot is missing", "Install Graphviz, or write a .dot file.") from error
    except OSError as error:
        raise RollupError(f"cannot write {file}: {error.strerror}") from error


def _graph(rollups: list[Status]) -> graphviz.Digraph:
    graph = graphviz.Digraph(graph_attr={"rankdir": "LR"}, node_attr={"fontname": "Helvetica", "shape": "box"})
    tables = _tables(rollups)
    # Graphviz reads a colon in a node's name as a port, so the nodes are numbered.
    ids = {name: str(number) for number, name in enumerate(tables + [rollup["name"] for rollup in rollups])}
    for table in tables:
        graph.node(ids[table], _label(table), shape="cylinder")
    for rollup in rollups:
        label = _label(rollup["name"], f"{rollup['state']}, {rollup['refresh']}")
        graph.node(ids[rollup["name"]], label, style="rounded,filled", fillcolor=_FILLS.get(rollup["state"], "white"))
        graph.edges((ids[source], ids[rollup["name"]]) for source in rollup["sources"])
    return graph


def _label(*lines: str) -> object:
    return graphviz.nohtml("\\n".join(graphviz.escape(printable(line).replace("&", "&amp;")) for line in lines))


def _tables(rollups: list[Status]) -> list[str]:
    return sorted({source for rollup in rollups for source in rollup["sources"]} - {each["name"] for each in rollups})
