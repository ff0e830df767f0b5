"""The one way in for tables: JSON, Parquet, Excel workbooks and delimited text, told apart by their content.

A reader describes the columns that it wants in a `Layout`, and `read_records` gives it one dict for each row,
whatever the file's format. It takes values out of these with `required_field`, `text_field` and `cell_text`.

JSON and Parquet name their own fields, and are read by `records`. Workbooks (`sheets`) and delimited text
(`delimited`) give rows of cells, in which `layout` has to find the header.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from polyprobe.errors import file_error
from polyprobe.formats.archives import is_workbook
from polyprobe.formats.files import PathLike
from polyprobe.formats.lines import read_pieces
from polyprobe.formats.tables.delimited import delimited_rows
from polyprobe.formats.tables.layout import EMPTY_ROW, Layout, Record, rows_to_records
from polyprobe.formats.tables.records import json_records, parquet_records
from polyprobe.formats.tables.sheets import is_spreadsheet_error, workbook_rows

# The first line of a JSON table. A sentence such as "[laughs] Yes" or "{sic} Yes" does not match.
_JSON_START = re.compile(
    r"""
    \[? \s*                   # perhaps the start of an array, and then
    ( \{ \s* ( " | \} | $ )   # the start of an object,
    | \]? $                   # or nothing more but perhaps the array's end
    )
    """,
    re.VERBOSE,
)
_COMMENT_STARTS = ("#", "//", "```")
_PARQUET_SIGNATURE = b"PAR1"

_FORMULA_ERRORS = ("#NAME?", "#VALUE!", "#REF!", "#DIV/0!")  # what a spreadsheet shows for a failed formula
_SURROGATE = re.compile("[\ud800-\udfff]")  # half a character: JSON can escape one, but UTF-8 cannot hold it
_WHOLE_NUMBER_WITH_ZEROS = re.compile(r"^(-?\d+)[.,]0+$")


def read_records(path: PathLike, layout: Layout, dropped: Counter[str]) -> Iterator[Record]:
    """Yield (line number, fields) for each row of a table in any format.

    The layout's columns come under the layout's names for them, and other columns under the file's names. Each row
    that is left out is counted in `dropped`, under its reason.
    """
    if is_workbook(path):
        # A workbook has no delimiter. Its rows are treated as those of the CSV file that it would be saved as.
        yield from rows_to_records(path, workbook_rows(path, layout), ",", layout, dropped)
    elif _is_parquet(path):
        yield from _rename_fields(parquet_records(path), layout, dropped)
    elif is_json(path):
        yield from _rename_fields(json_records(path), layout, dropped)
    else:
        rows, delimiter = delimited_rows(path, layout)
        yield from rows_to_records(path, rows, delimiter, layout, dropped)


def _rename_fields(records: Iterable[Record], layout: Layout, dropped: Counter[str]) -> Iterator[Record]:
    """Give the fields the layout's names, and leave out records with no value."""
    for line, record in records:
        if all(value is None or value == "" for value in record.values()):
            dropped[EMPTY_ROW] += 1
        else:
            yield line, layout.make_record(tuple(record), record.values())


def is_text(path: PathLike) -> bool:
    """Whether the file is to be read as lines of text, which a workbook or a Parquet file is not."""
    return not (is_workbook(path) or _is_parquet(path))


def _is_parquet(path: PathLike) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(len(_PARQUET_SIGNATURE)) == _PARQUET_SIGNATURE
    except OSError:  # the text reader will say what is wrong with the path
        return False


def is_json(path: PathLike) -> bool:
    """Whether a text file starts as JSON Lines or a JSON array does. An empty file is refused."""
    lines = (piece.strip() for _, piece in read_pieces(path))
    first_lines = list(islice((line for line in lines if line), 2))
    if not first_lines:
        raise file_error(path, None, "the file is empty", "Check that it was saved whole.")
    # JSON has no comments, but JSON under one still counts, so that the error speaks of JSON and not of columns.
    line = first_lines[-1] if first_lines[0].startswith(_COMMENT_STARTS) else first_lines[0]
    return _JSON_START.match(line) is not None


def required_field(record: dict[str, Any], name: str, layout: Layout, path: PathLike, line: int) -> Any:
    """Return `record[name]`, or raise an error that says what the field may be called."""
    if name not in record:
        usual_names = layout.columns[name][:3]
        remedy = f"Name the field {' or '.join(usual_names)}. {layout.remedy}"
        raise file_error(path, line, f"no {name} among the fields {', '.join(record):.300}", remedy)
    return record[name]


def text_field(record: dict[str, Any], name: str, layout: Layout, path: PathLike, line: int) -> str:
    """Return a required field that must hold text, such as a sentence, in NFC. A spreadsheet's #N/A is empty."""
    text = required_field(record, name, layout, path, line)
    if not isinstance(text, str) or _SURROGATE.search(text):
        raise file_error(path, line, f"the {name} is {text!a:.60}", "Give it as text, with one record for each row.")
    if text in _FORMULA_ERRORS:
        raise file_error(path, line, f"the {name} is {text}", "A spreadsheet ran it as a formula. Restore the text.")
    if is_spreadsheet_error(text):
        return ""
    # The line reader normalises too, but it sees neither Parquet nor what JSON's escapes stand for.
    return unicodedata.normalize("NFC", text)


def cell_text(value: Any) -> str:
    """Return a label or score as text, the same however a program saved it. A missing value gives "".

    A column with a gap is often saved as floats, so 2, 2.0, "2.0" and "2,0" all give "2".
    """
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = unicodedata.normalize("NFC", str(value)).strip()
    return _WHOLE_NUMBER_WITH_ZEROS.sub(r"\1", text)


def describe_dropped(dropped: dict[str, int]) -> str:
    """Put the counts of rows left out into words, such as "1 above the header, 2 empty"."""
    return ", ".join(f"{count} {reason}" for reason, count in dropped.items() if count)
