"""JSON and Parquet: the formats in which each record names its own fields, so that no header has to be found."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from polyprobe.errors import file_error
from polyprobe.formats.archives import check_size
from polyprobe.formats.files import PathLike
from polyprobe.formats.lines import MAX_LINE, read_pieces
from polyprobe.formats.tables.layout import Record

_MAX_RECORD = MAX_LINE  # characters; a JSON array is often one long line, so the limit is put on each record
_GAP_BETWEEN_RECORDS = re.compile(r"[\s,]+")
_PARQUET_BATCH_ROWS = 64
_SAVE_PLAIN = "save it as JSON Lines"
_DECODER = json.JSONDecoder()


class _Cursor:
    """A place in a text file that is read bit by bit: `text[position]` is the next character, and is in `line`."""

    def __init__(self, path: PathLike) -> None:
        self.text = ""
        self.position = 0
        self.line = 1
        self._pieces = read_pieces(path)
        self._has_read_all = False

    def has_text_left(self) -> bool:
        """Whether any text follows. If so, `text` now holds enough of it for the longest record allowed."""
        if not self._has_read_all and len(self.text) - self.position <= _MAX_RECORD:
            self._read_ahead()
        return self.position < len(self.text)

    def move_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def _read_ahead(self) -> None:
        """Forget the text behind the cursor, and read twice as far as is needed, so that this is seldom called."""
        parts = [self.text[self.position :]]
        length = len(parts[0])
        for _, piece in self._pieces:
            parts.append(piece)
            length += len(piece)
            if length >= 2 * _MAX_RECORD:
                break
        else:
            self._has_read_all = True
        self.text = "".join(parts)
        self.position = 0


def json_records(path: PathLike) -> Iterator[Record]:
    """Yield the objects of JSON Lines or of a JSON array, each with the line in which it starts."""
    cursor = _Cursor(path)
    in_array = False
    while cursor.has_text_left():
        gap = _GAP_BETWEEN_RECORDS.match(cursor.text, cursor.position)
        expected_bracket = "]" if in_array else "["
        if gap:
            cursor.move_to(gap.end())
        elif cursor.text[cursor.position] == expected_bracket:
            in_array = not in_array
            cursor.move_to(cursor.position + 1)
        else:
            record, end = _decode_record(path, cursor)
            yield cursor.line, record
            cursor.move_to(end)
    if in_array:
        raise file_error(path, cursor.line, "the JSON array is never closed", "Check that the file was saved whole.")


def _decode_record(path: PathLike, cursor: _Cursor) -> tuple[dict[str, Any], int]:
    """Decode the JSON object at the cursor. Return it, and the position after it."""
    try:
        value, end = _DECODER.raw_decode(cursor.text, cursor.position)
    except json.JSONDecodeError as error:
        # A valid record that is too long fails here too, since only its start has been read. So length is checked
        # first. For a string with no end, `error.pos` is where it starts and not how far the decoder got.
        reached = len(cursor.text) if error.msg.startswith("Unterminated") else error.pos
        _check_record_length(path, cursor, reached)
        remedy = "Mend the record that starts here, or remove it."
        raise file_error(path, cursor.line, f"not valid JSON ({error.msg})", remedy) from None
    except (RecursionError, ValueError):
        problem = "the JSON is nested too deep, or a number is too long"
        raise file_error(path, cursor.line, problem, "Remove the record.") from None
    _check_record_length(path, cursor, end)
    if not isinstance(value, dict):
        raise file_error(path, cursor.line, "a record is not a JSON object", 'Write each as {"field": value, ...}.')
    return value, end


def _check_record_length(path: PathLike, cursor: _Cursor, end: int) -> None:
    if end - cursor.position > _MAX_RECORD:
        problem = f"the record has over {_MAX_RECORD:,} characters"
        raise file_error(path, cursor.line, problem, "Give one JSON object for each row.") from None


def parquet_records(path: PathLike) -> Iterator[Record]:
    """Yield the rows of a Parquet file, numbered from 1 as lines are.

    Where the file records the names of a column's classes, these replace the class numbers.
    """
    try:
        with open(path, "rb") as file:
            table = _read_within_limit(path, pq.ParquetFile(file))
    except (pa.ArrowException, OSError):
        raise file_error(path, None, "the Parquet data is cut short or damaged", "Get the file again.") from None
    class_names = _class_names(table)
    for line, record in enumerate(table.to_pylist(), 1):
        for column, name_by_number in class_names.items():
            number = record[column]
            record[column] = name_by_number.get(number, number)  # -1, for no gold label, has no name
        yield line, record


def _read_within_limit(path: PathLike, file: pq.ParquetFile) -> pa.Table:
    """Parquet stores a repeated value once, so a file's own record of its size is only the first check."""
    packed_bytes = os.path.getsize(path)
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    value_count = sum(group.column(number).num_values for group in groups for number in range(group.num_columns))
    recorded_bytes = sum(group.total_byte_size for group in groups)
    check_size(path, packed_bytes, max(value_count, recorded_bytes), _SAVE_PLAIN)
    batches = []
    unpacked_bytes = 0
    for batch in file.iter_batches(_PARQUET_BATCH_ROWS):
        batches.append(batch)
        unpacked_bytes += batch.nbytes
        check_size(path, packed_bytes, unpacked_bytes, _SAVE_PLAIN)
    return pa.Table.from_batches(batches, file.schema_arrow)


def _class_names(table: pa.Table) -> dict[str, dict[int, str]]:
    """Return {column: {class number: name}}, as Hugging Face's `datasets` library writes it into the metadata."""
    metadata = table.schema.metadata or {}
    description = json.loads(metadata.get(b"huggingface", "{}"))
    features = description.get("info", {}).get("features", {})
    class_names = {}
    for column, feature in features.items():
        if column in table.column_names and isinstance(feature, dict) and feature.get("names"):
            class_names[column] = dict(enumerate(feature["names"]))
    return class_names
