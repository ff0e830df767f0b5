"""Records from JSON Lines, JSON arrays, Parquet and delimited text, each with the line it came from."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from polyprobe._errors import fault
from polyprobe._files import PathLike, read_lines

Record = tuple[int, dict[str, Any]]


def read_records(path: PathLike, is_header: Callable[[list[str]], bool], headless: Sequence[str]) -> Iterator[Record]:
    """Yield (line, record). Delimited text whose first row fails `is_header` gets the `headless` column names."""
    if _is_parquet(path):
        yield from _parquet(path)
        return
    lines = ((number, line) for number, line in read_lines(path) if line.strip())
    first = next(lines, None)
    if first is None:
        raise fault(path, None, "the file is empty", "Check that it was saved whole.")
    opening = first[1].lstrip()
    if opening.startswith("{"):
        for number, line in chain([first], lines):
            yield number, _object(path, number, _json(path, number, line))
    elif opening.startswith("[") and opening[1:].lstrip()[:1] in ("", "{"):
        yield from _array(path)
    else:
        yield from _delimited(path, first[1], is_header, headless)


def _is_parquet(path: PathLike) -> bool:
    with suppress(OSError), open(path, "rb") as file:  # read_lines explains what is wrong with the path
        return file.read(4) == b"PAR1"
    return False


def _parquet(path: PathLike) -> Iterator[Record]:
    """Rows count as lines."""
    try:
        yield from enumerate(pq.read_table(path).to_pylist(), 1)
    except pa.ArrowException:
        raise fault(path, None, "the Parquet data is cut short or damaged", "Get the file again.") from None


def _json(path: PathLike, number: int, text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = number + error.lineno - 1
        raise fault(path, line, f"not valid JSON ({error.msg})", "Mend this line or remove it.") from None


def _object(path: PathLike, number: int, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise fault(path, number, "a record is not a JSON object", 'Write each as {"field": value, ...}.')
    return value


def _array(path: PathLike) -> Iterator[Record]:
    text = "\n".join(line for _, line in read_lines(path))
    decoder, line, counted, end = json.JSONDecoder(), 1, 0, 0
    for value in _json(path, 1, text):
        record = _object(path, line, value)
        start = text.index("{", end)
        line, counted = line + text.count("\n", counted, start), start
        end = decoder.raw_decode(text, start)[1]
        yield line, record


def _delimited(
    path: PathLike, first: str, is_header: Callable[[list[str]], bool], headless: Sequence[str]
) -> Iterator[Record]:
    delimiter = "\t" if "\t" in first else max(",;", key=lambda mark: len(next(csv.reader([first], delimiter=mark))))
    lines = [line.replace("\r", " ") for _, line in read_lines(path)]
    rows = [(number, row) for number, row in _rows(path, lines, delimiter) if any(cell.strip() for cell in row)]
    names = [name.strip() for name in rows.pop(0)[1]] if rows and is_header(rows[0][1]) else list(headless)
    for number, row in rows:
        if len(row) != len(names):
            remedy = f"Expected {', '.join(names)}. Start the file with a header row, and give every row each field."
            raise fault(path, number, f"{len(row)} fields instead of {len(names)}", remedy)
        yield number, dict(zip(names, row, strict=True))


def _rows(path: PathLike, lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    plain = [(number, line.split(delimiter)) for number, line in enumerate(lines, 1)]
    if delimiter == "\t" and not _is_quoted(plain):
        return plain
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t"
    )
    try:
        return [(reader.line_num, row) for row in reader]
    except csv.Error as error:
        raise fault(path, reader.line_num, f"bad CSV quoting ({error})", 'Write a quote in a field as "".') from None


def _is_quoted(rows: list[tuple[int, list[str]]]) -> bool:
    """Corpora in TSV hold bare quotes as text; a CSV writer would have wrapped every field that has one."""
    cells = [cell for _, row in rows for cell in row if '"' in cell]
    return all(
        len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "") for cell in cells
    )


def sheet_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
