"""YAML read within limits, with line numbers, and with every scalar but null left as text."""

from collections.abc import Iterator
from typing import Any, ClassVar

import yaml

from apfsba import limits
from apfsba.errors import InputError, excerpt

_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Mapping(dict[str, Any]):
    line = 0


class _Loader(_SafeLoader):  # type: ignore[misc]
    # YAML 1.1 would read the intents `yes` and `no` as booleans.
    yaml_implicit_resolvers: ClassVar = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in _SafeLoader.yaml_implicit_resolvers.items()
    }


def _mapping(loader: _Loader, node: yaml.MappingNode) -> Iterator[Mapping]:
    mapping = Mapping()
    mapping.line = node.start_mark.line + 1
    yield mapping
    seen = set()
    for key, _ in node.value:
        if str(key.value) in seen:
            raise _problem(f"the key {excerpt(key.value)} comes twice; is a dash missing?", key)
        seen.add(str(key.value))
    mapping.update(loader.construct_mapping(node))


_Loader.add_constructor("tag:yaml.org,2002:map", _mapping)
for _tag in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_yaml_str)


def load(text: str, name: str) -> list[Any]:
    try:
        _measure(text)
        return list(yaml.load_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{name}:{line}: cannot read the YAML: {error.problem}{_advice(text, line)}") from None
    except (yaml.YAMLError, RecursionError, UnicodeError) as error:
        raise InputError(f"{name}: cannot read the YAML: {str(error).splitlines()[0]}") from None


def _advice(text: str, line: int) -> str:
    """Name a likely cause that cannot be seen in an editor. The parser may notice it a line late."""
    near = "".join(text.split("\n", line)[max(line - 2, 0) : line])
    if "\t" in near:
        return "; indent with spaces, not tabs"
    return "; replace the no-break space near there with a plain one" if "\xa0" in near else ""


def _measure(text: str) -> None:
    """Refuse deep nesting and aliases that multiply, from the parser's events, before anything is built."""
    size = 0
    sizes: dict[str, int] = {}
    unclosed: list[tuple[str, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor or "", size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = size - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor or ""] = weight = 1 + len(event.value) // 100
            size += weight
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in unclosed):
                raise _problem("an alias refers to the value that holds it", event)
            size += sizes.get(event.anchor or "", 1)
        if len(unclosed) > limits.NESTING:
            raise _problem(f"it is nested deeper than the limit of {limits.NESTING}", event)
        if size > limits.YAML_VALUES:
            raise _problem(f"with aliases expanded it passes the limit of {limits.YAML_VALUES:,} values", event)


def _problem(cause: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=place.start_mark)
