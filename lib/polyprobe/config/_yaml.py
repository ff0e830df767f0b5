"""YAML that remembers where each key was written, so that an error about a setting can give its line.

PyYAML does the parsing, in three passes over the text: its events are counted against the size limits, its tree of
nodes gives the line of each key, and only then are the values built.
"""

import re
from copy import deepcopy
from functools import lru_cache
from typing import Any

import yaml

from polyprobe.errors import InputError, file_error
from polyprobe.formats.files import PathLike
from polyprobe.formats.lines import read_lines
from polyprobe.settings import Key, Places

# No real profile comes near these limits. They keep a wrong or hostile file from filling the memory or the stack.
MAX_CHARACTERS = 200_000
MAX_DEPTH = 50  # levels of nesting
MAX_VALUES = 100_000  # once every alias is written out

_BOOL_TAG = "tag:yaml.org,2002:bool"
_INT_TAG = "tag:yaml.org,2002:int"
_FLOAT_TAG = "tag:yaml.org,2002:float"
_NUMBER_STARTS = list("-+0123456789")


class _Loader(yaml.SafeLoader):
    """Reads plain values as YAML 1.2 does, where PyYAML follows YAML 1.1.

    So `no` is the code for Norwegian and not false, and `1e-3` is a number and not text. Digits with a leading zero
    are text, which the schema then refuses: `[0,001]` was typed with a decimal comma, and does not mean 0 and 1.
    """


# A resolver gives a type to an unquoted value that matches its pattern. PyYAML files them by the value's first
# character. Its resolvers for booleans and integers are replaced, and one more is added for floats.
_Loader.yaml_implicit_resolvers = {
    first_character: [(tag, pattern) for tag, pattern in resolvers if tag not in (_BOOL_TAG, _INT_TAG)]
    for first_character, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
_Loader.add_implicit_resolver(_BOOL_TAG, re.compile(r"^(?:true|false)$", re.IGNORECASE), list("tTfF"))
_Loader.add_implicit_resolver(_INT_TAG, re.compile(r"^[-+]?(?:0|[1-9][0-9_]{0,30})$"), _NUMBER_STARTS)
_Loader.add_implicit_resolver(_FLOAT_TAG, re.compile(r"^[-+]?\d+(?:\.\d*)?[eE][-+]?\d+$"), _NUMBER_STARTS)


def read_yaml(path: PathLike) -> tuple[Any, Places]:
    """Return a file's value, and the place of every key and list item in it."""
    lines = []
    characters = 0
    for number, line in read_lines(path):
        characters += len(line) + len("\n")
        if characters > MAX_CHARACTERS:
            problem = f"the file has over {MAX_CHARACTERS:,} characters"
            raise file_error(path, number, problem, "Check that it is the right file.")
        lines.append(line)
    return parse_yaml("\n".join(lines), path)


def parse_yaml(text: str, origin: object) -> tuple[Any, Places]:
    """As `read_yaml`, for text. `origin` names its source in the places and in errors."""
    return deepcopy(_parse(text, str(origin)))  # The caller may change its copy.


@lru_cache(maxsize=32)  # Every profile extends the same long file.
def _parse(text: str, origin: str) -> tuple[Any, Places]:
    try:
        _check_size(text, origin)
        places = _find_places(text, origin)
        return yaml.load(text, _Loader), places
    except InputError:
        raise
    except (yaml.YAMLError, ValueError) as error:  # a ValueError comes from a value such as the date 2020-13-45
        mark = getattr(error, "problem_mark", None)
        line = None if mark is None else _line_number(mark)
        problem = f"not valid YAML ({getattr(error, 'problem', error)})"
        remedy = "Check the quotes and brackets, indent by spaces, and write paths with /."
        raise file_error(origin, line, problem, remedy) from None


def _line_number(mark: Any) -> int:
    return mark.line + 1  # PyYAML counts from 0


def _check_size(text: str, origin: object) -> None:
    """Refuse YAML that is too deep or has too many values, without building any of them.

    An anchor (`&a`) names a value, and an alias (`*a`) repeats it. Aliases of aliases can double the size with every
    line, so an alias counts for as many values as its anchor holds.
    """
    value_count = 0
    size_by_anchor: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []  # each with its anchor, and the count before it began
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            value_count += 1
        elif isinstance(event, yaml.AliasEvent):
            value_count += size_by_anchor.get(event.anchor, 1)  # an anchor that is not listed names a scalar
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, value_count))
            size_by_anchor[event.anchor] = MAX_VALUES  # until it ends, an alias of it would repeat for ever
            value_count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, count_before = open_collections.pop()
            size_by_anchor[anchor] = value_count - count_before

        if len(open_collections) > MAX_DEPTH or value_count > MAX_VALUES:
            problem = f"the YAML is over {MAX_DEPTH} levels deep, or has over {MAX_VALUES:,} values with its aliases"
            raise file_error(origin, _line_number(event.start_mark), problem, "Write it out more plainly.")


def _find_places(text: str, origin: object) -> Places:
    """Return the place of every key and list item. A key given twice is refused; PyYAML would keep the last."""
    places: Places = {}
    visited: set[yaml.Node] = set()

    def visit(node: yaml.Node, parent_key: Key) -> None:
        if node in visited:  # reached again through an alias; its lines were noted at the anchor
            return
        visited.add(node)
        for name, line, child in _children(node):
            key = (*parent_key, name)
            if key in places:
                raise file_error(origin, line, f"'{name}' is given twice", "Keep one of them.")
            places[key] = f"{origin}, line {line}"
            visit(child, key)

    root = yaml.compose(text, _Loader)
    if root is not None:
        visit(root, ())
    return places


def _children(node: yaml.Node) -> list[tuple[str | int, int, yaml.Node]]:
    """Return (key or index, line, value) for each entry of a mapping or a list. A scalar has none."""
    if isinstance(node, yaml.MappingNode):
        return [(str(key.value), _line_number(key.start_mark), value) for key, value in node.value]
    if isinstance(node, yaml.SequenceNode):
        return [(index, _line_number(item.start_mark), item) for index, item in enumerate(node.value)]
    return []
