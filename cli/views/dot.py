"""Part of an automaton in Graphviz's DOT language."""

import textwrap
from collections.abc import Iterable, Iterator

from apfsba.cli.output import plain
from apfsba.cli.views.parts import NONE, percent
from apfsba.operations.inspection import Graph

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_LINES, _LINE_CHARACTERS = 12, 80  # Of a label.
_SHAPES = {"system": "filled", "user": "filled,rounded"}
_COLOURS = {"system": "#dbe9f6", "user": "#fdf0d5"}


def graph(result: Graph) -> Iterator[str]:
    backbone = result.backbone
    title = [
        f"Version {result.version}, {result.model} model, task {result.task}",
        f"{len(backbone.edges):,} of {backbone.all_edges:,} edges, with {percent(backbone.share)} of the counts",
        "Boxes list attributes. Blue: system's turn. Yellow: user's. Double: task done.",
    ]
    yield "digraph apfsba {"
    yield f'  graph [label={_label(title)}, labelloc=t, fontname="Helvetica", fontsize=12, ranksep=0.25];'
    yield '  node [shape=box, fontname="Helvetica", fontsize=9, height=0.25];'
    yield '  edge [fontname="Helvetica", fontsize=10, color="#777777", arrowsize=0.7];'
    for i, node in enumerate(backbone.states):
        label = _label(textwrap.wrap(", ".join(node.state.attributes) or NONE, 36) if i else ["start"])
        look = f'style="{_SHAPES[node.state.turn]}", fillcolor="{_COLOURS[node.state.turn]}"'
        yield f"  s{i} [label={label}, {look}, peripheries={1 + node.completed}];"
    most = max(edge.count for edge in backbone.edges)
    for edge in backbone.edges:
        source, target = f"s{edge.source}", f"s{edge.target}"
        if edge.target is None:
            target = f"end{edge.source}"
            yield f'  {target} [label="end", shape=plaintext];'
        said = () if edge.acts is None else edge.acts or ("<silence>",)
        label = _label(said, f"{edge.count:,} ({edge.probability:.0%})")
        yield f"  {source} -> {target} [label={label}, penwidth={0.6 + 3 * edge.count / most:.1f}];"
    yield "}"


def _label(lines: Iterable[str], *last: str) -> str:
    """A quoted string in which nothing is an escape or an entity."""
    kept = [text if len(text) <= _LINE_CHARACTERS else text[:_LINE_CHARACTERS] + "…" for text in map(plain, lines)]
    kept[_LINES:] = ["…"] * (len(kept) > _LINES)
    return '"' + "\\n".join(f" {text.translate(_ESCAPES)} " for text in [*kept, *last]) + '"'
