"""The settings that a notebook runs with: those of its `parameters` cell, and over them those of the command line."""

import ast
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from polyprobe.config.loading import split_overrides
from polyprobe.formats.files import read_json

DEFAULTS: dict[str, Any] = {"profile": "quick", "data": None, "overrides": []}
NOT_A_LITERAL = object()


def cell_values(notebook: Path) -> dict[str, Any]:
    """What the cell tagged `parameters` assigns to each name. A value that is computed is NOT_A_LITERAL."""
    values = {}
    for cell in read_json(notebook)["cells"]:
        if "parameters" in cell["metadata"].get("tags", []):
            for name, expression in _assignments("".join(cell["source"])):
                values[name] = NOT_A_LITERAL
                with suppress(ValueError):
                    values[name] = ast.literal_eval(expression)
    return values


def _assignments(source: str) -> list[tuple[str, ast.expr]]:
    """A cell that is not Python has none. Its own error is then shown when the notebook runs."""
    lines = [line for line in source.splitlines() if not line.startswith(("%", "!"))]  # IPython's own syntax
    try:
        statements = ast.parse("\n".join(lines)).body
    except SyntaxError:
        return []
    assignments = []
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                assignments.append((name, value))
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                assignments.append((name, value))
    return assignments


def parameters_for(notebook: Path, command_line: Mapping[str, Any]) -> dict[str, Any]:
    """The notebook's `profile`, `data` and `overrides`. An option that was not given is None in `command_line`.

    The command line's overrides come after the cell's, so they win where both set one key.
    """
    literals = {name: value for name, value in cell_values(notebook).items() if value is not NOT_A_LITERAL}
    in_cell = DEFAULTS | literals
    return {
        "profile": command_line["profile"] or in_cell["profile"],
        "data": command_line["data"] or in_cell["data"],
        "overrides": [*split_overrides(in_cell["overrides"] or []), *command_line["overrides"]],
    }


def as_options(parameters: Mapping[str, Any]) -> str:
    """The same settings as options of `polyprobe run`."""
    words = ["--profile", str(parameters["profile"])]
    if parameters["data"]:
        words += ["--data", str(parameters["data"])]
    if parameters["overrides"]:
        words += ["--set", *parameters["overrides"]]
    return shlex.join(words)
