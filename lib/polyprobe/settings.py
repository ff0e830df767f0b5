"""What all settings share: the base class, field types, and checking values with errors that give the remedy.

A section's values go into the keys of the jobs that use it. So renaming a field, or adding one, gives those jobs new
keys, and their stored results are computed again. A field that is declared with `added_later` avoids that.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
)

from polyprobe.errors import InputError, suggest
from polyprobe.formats.files import PathLike

Key = tuple[str | int, ...]  # the way to a value through mappings and lists, such as ("nli", "models", 0, "name")
Places = dict[Key, str]  # where each key was written, such as "mine.yaml, line 4"
Schema = TypeVar("Schema", bound=BaseModel)

# What is left of a number typed with a comma: "0,6" itself, or "001" from the list [0,001].
_NUMBER_WITH_COMMA = re.compile(r"\d*[,0]\d+")


def check_distinct(values: list) -> list:
    """Return the list unchanged, or raise if it is empty or has a value twice."""
    if not values or len(set(values)) != len(values):
        raise ValueError("give at least one value, and none twice")
    return values


Distinct = AfterValidator(check_distinct)  # used as Annotated[list[...], Distinct]
Fraction = Annotated[float, Field(ge=0, lt=1)]


def added_later(default: Any) -> Any:
    """A field that is left out of job keys and of a report's hash while it has its default."""
    return Field(default=default, exclude_if=lambda value: value == default)


class Section(BaseModel):
    """A read-only group of settings. It refuses unknown keys, NaN, and a value of another type, such as "3" for 3."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


def validate(schema: type[Schema], values: dict[str, Any], places: Places, origin: PathLike) -> Schema:
    """Build `schema` from `values`, or raise an InputError with one line for each fault.

    A fault is reported at its key's place, or at `origin` if `places` has none for it.
    """
    try:
        return schema.model_validate(values)
    except ValidationError as failure:
        errors = failure.errors()
    # A mistyped key is both unknown and missing. Only the first is reported, since it comes with a suggestion.
    unknown_keys = [error for error in errors if error["type"] == "extra_forbidden"]
    if unknown_keys:
        errors = unknown_keys
    messages = []
    for error in errors:
        # pydantic adds "[key]" where the fault is in a dict's key and not in its value.
        key = tuple(part for part in error["loc"] if part != "[key]")
        messages.append(f"{_nearest_place(key, places, origin)}: {_describe_error(schema, key, error)}")
    raise InputError("\n".join(messages))


def validate_options(model: type[Schema], arguments: dict[str, Any]) -> Schema:
    """Build a section of a profile from a function's keyword arguments, with the checks that a file gets."""
    values = {name: _to_plain_python(value) for name, value in arguments.items()}
    for name, field in model.model_fields.items():
        if get_origin(field.annotation) is list and isinstance(values.get(name), int | float):
            values[name] = [values[name]]  # hidden=50 is a grid of one
    return validate(model, values, places={}, origin="keyword arguments")


def _to_plain_python(value: Any) -> Any:
    """Turn tuples, ranges and NumPy's arrays and numbers into the lists and numbers that the strict schemas take."""
    if isinstance(value, list | tuple | range):
        return [_to_plain_python(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    return value


def _nearest_place(key: Key, places: Places, origin: PathLike) -> PathLike:
    """Return where a key was written. For a missing key, that is where the section around it starts."""
    while key:
        if key in places:
            return places[key]
        key = key[:-1]
    return origin


def _describe_error(schema: type[BaseModel], key: Key, error: Any) -> str:
    """Word one entry of `ValidationError.errors()`."""
    dotted_key = ".".join(str(part) for part in key)
    value = error["input"]
    if error["type"] == "extra_forbidden":
        return f"unknown key '{dotted_key}'. {_suggest_key(schema, key)}"
    if error["type"] == "missing":
        return f"'{dotted_key}' is missing. Add it, or inherit it with `extends`."
    if error["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])  # such as "'mean' or 'max'"
        return f"'{dotted_key}' cannot be {value!r}. {suggest(value, choices)}"
    if error["type"] == "value_error":  # raised by a validator of ours, in its own words
        reason = error["ctx"]["error"]
        return f"{dotted_key}: {reason}." if dotted_key else f"{reason}."
    message = f"'{dotted_key}' cannot be {value!r:.200}. {error['msg']}."
    if isinstance(value, str) and _NUMBER_WITH_COMMA.fullmatch(value):
        message += " Write numbers as 0.001 or 1000, with no comma."
    return message


def _suggest_key(schema: type[BaseModel], key: Key) -> str:
    """For an unknown key, offer the same name in another section, or else the closest name in its own."""
    known_keys = list(schema_keys(schema))
    name = key[-1]
    namesakes = [".".join(known) for known in known_keys if known[-1] == name]
    if namesakes:
        return f"Did you mean {' or '.join(map(repr, namesakes))}?"

    section = tuple(part for part in key[:-1] if isinstance(part, str))  # without the indices into lists
    siblings = [known[-1] for known in known_keys if known[:-1] == section]
    if not section and "name" in siblings:  # The schema is that of a whole profile or catalog.
        siblings.append("extends")  # a file may have it, but loading removes it before the schema sees it
    return suggest(name, siblings)


def schema_keys(annotation: Any) -> Iterator[tuple[str, ...]]:
    """Yield every key of a schema at any depth, such as ("corpus",) and ("corpus", "merges")."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield (name,)
            for inner_key in schema_keys(field.annotation):
                yield (name, *inner_key)
    for parameter in get_args(annotation):  # a section may stand inside list[...] or ... | None
        yield from schema_keys(parameter)
