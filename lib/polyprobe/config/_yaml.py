"""YAML that remembers where each key was written."""

import re
from typing import Any

import yaml

from polyprobe._errors import fault

Key = tuple[str | int, ...]
Places = dict[Key, str]

_BOOL, _FLOAT = "tag:yaml.org,2002:bool", "tag:yaml.org,2002:float"


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars: `no` is Norwegian rather than false, and `1e-3` is a number rather than text."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag != _BOOL]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
_Loader.add_implicit_resolver(_BOOL, re.compile(r"^(?:true|false)$", re.IGNORECASE), list("tTfF"))
_Loader.add_implicit_resolver(_FLOAT, re.compile(r"^[-+]?\d+(?:\.\d*)?[eE][-+]?\d+$"), list("-+0123456789"))


def parse(text: str, origin: object) -> tuple[Any, Places]:
    """The value, and "origin, line N" for the path of every key and list item in it."""
    places: Places = {}
    try:
        if (root := yaml.compose(text, _Loader)) is not None:
            _locate(root, (), origin, places, set())
        return yaml.load(text, _Loader), places
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"not valid YAML ({getattr(error, 'problem', error)})"
        raise fault(origin, mark and mark.line + 1, problem, "Check the indentation, quotes and brackets.") from None


def _locate(node: yaml.Node, path: Key, origin: object, places: Places, seen: set[int]) -> None:
    if id(node) in seen:  # an alias: its anchor has the lines
        return
    seen.add(id(node))
    if isinstance(node, yaml.MappingNode):
        children = [(str(key.value), key, value) for key, value in node.value]
    elif isinstance(node, yaml.SequenceNode):
        children = [(index, item, item) for index, item in enumerate(node.value)]  # type: ignore[misc]
    else:
        return
    for name, start, value in children:
        if (*path, name) in places:
            raise fault(origin, start.start_mark.line + 1, f"'{name}' is given twice", "Keep one of them.")
        places[*path, name] = f"{origin}, line {start.start_mark.line + 1}"
        _locate(value, (*path, name), origin, places, seen)
