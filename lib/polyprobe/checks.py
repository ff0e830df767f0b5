"""Checks of a public function's arguments. Each raises an InputError that names the argument and what to give."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.errors import InputError, suggest


def check_type(value: Any, kind: Any, name: str, wanted: str) -> None:
    """`wanted` completes the sentence "Give ...", as in "a Study, from studies.load"."""
    if not isinstance(value, kind):
        raise InputError(f"`{name}` cannot be this {type(value).__name__}. Give {wanted}.")


def check_text(**values: Any) -> None:
    for name, value in values.items():
        check_type(value, str, name, "a string")


def check_whole(**values: Any) -> None:
    for name, value in values.items():
        check_type(value, Integral, name, "a whole number")


def check_number(**values: Any) -> None:
    for name, value in values.items():
        check_type(value, Real, name, "a number")


def check_choice(value: Any, choices: Iterable[str], name: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"`{name}` cannot be {value!r:.60}. {suggest(value, choices)}")


def check_table(table: Any, name: str, columns: Sequence[str] = (), may_be_empty: bool = False) -> None:
    """The table must have at least these columns."""
    check_type(table, pd.DataFrame, name, "a DataFrame; read a file with one of data's readers first")
    if len(table) == 0:
        if not may_be_empty:
            raise InputError(f"`{name}` is empty. Check the filter or the file that made it.")
        return
    for column in columns:
        if column not in table:
            raise InputError(
                f"`{name}` has no column '{column}', only {list(table.columns)}. It needs {', '.join(columns)}."
            )


def checked_list(values: Any, kind: Any, name: str, wanted: str) -> list[Any]:
    """Return any collection but a string or a table as a list, if each of its items is of this `kind`."""
    if not isinstance(values, Iterable) or isinstance(values, str | pd.DataFrame):
        raise InputError(f"`{name}` cannot be this {type(values).__name__}. Give a list of {wanted}.")
    items = list(values)
    for item in items:
        if not isinstance(item, kind):
            raise InputError(f"`{name}` holds a {type(item).__name__}. Give a list of {wanted}.")
    return items


def checked_numbers(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        problem = f"`{name}` cannot be this {type(values).__name__}."
        raise InputError(f"{problem} Give an array of numbers, with rows of one length.") from None
