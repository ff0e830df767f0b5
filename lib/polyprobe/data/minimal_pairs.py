"""Read minimal pairs: a good sentence, and a bad one that differs from it in one way.

BLiMP        JSON Lines                  sentence_good, sentence_bad, UID
TurBLiMP     a table with semicolons     good_sentence, bad_sentence, phenomenon
MultiBLiMP   a table with tabs           sen, wrong_sen, phenomenon
CLAMS        no header                   True <tab> sentence, and then one or more of False <tab> sentence
your own     any table with a header     good, bad, and perhaps paradigm
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe.checks import check_type
from polyprobe.errors import InputError, file_error, warn
from polyprobe.formats.files import PathLike, as_path
from polyprobe.formats.lines import in_code_page
from polyprobe.formats.tables import Layout, cell_text, read_records, required_field, text_field
from polyprobe.formats.tables.layout import Record, trim_row

# The names that each column goes by, the most trusted first.
_COLUMN_NAMES = {
    "good": ("good", "sentence_good", "good_sentence", "sen", "grammatical"),
    "bad": ("bad", "sentence_bad", "bad_sentence", "wrong_sen", "ungrammatical"),
    "paradigm": ("paradigm", "UID", "phenomenon"),
}
_REMEDY = "A header must name the columns good and bad. For other names, give columns={'good': ..., 'bad': ...}."
_IS_GOOD = "\tis good"  # the first field of CLAMS. Its tab keeps it apart from any name in a header.
_NOT_DATA = ("readme", "license", "licence", ".")  # how the names of other files in a folder start
_MOST_EQUAL_PAIRS = 0.02  # as a share of a file. Some of TurBLiMP's have 0.01.


def read_minimal_pairs(
    path: PathLike, columns: Mapping[str, str] | None = None, *, encoding: str | None = None
) -> pd.DataFrame:
    """Read pairs of a good and a bad sentence.

    Args:
        path: A file of BLiMP, TurBLiMP, MultiBLiMP or CLAMS, a table whose header names `good` and `bad`, or a folder
            of such files.
        columns: The table's own names for any of "good", "bad" and "paradigm".
        encoding: The legacy code page, such as "cp1254", if the text is not Unicode.

    Returns:
        The columns `good`, `bad` and `paradigm`, and then the file's others. A file that names no paradigm is its own.
        A no-break space becomes a plain one. Nothing else is changed, so CLAMS's sentences have no full stop.
        `attrs["dropped"]` counts the rows that were left out, by reason. BLiMP and TurBLiMP have a few pairs of two
        equal sentences. Those are left out with a warning, if they are at most 2% of their file.

    Raises:
        InputError: If the layout is unknown, a sentence is empty, or more pairs than that have equal sentences.

    Examples:
        >>> from pathlib import Path
        >>> from polyprobe import data
        >>> _ = Path("number.csv").write_text("right,wrong\\nOwls hoot.,Owls hoots.\\n")
        >>> data.read_minimal_pairs("number.csv", columns={"good": "right", "bad": "wrong"})
                 good          bad paradigm
        0  Owls hoot.  Owls hoots.   number
    """
    layout = _layout(columns)
    path = as_path(path)
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.iterdir()) if file.is_file()]
        files = [file for file in files if not file.name.lower().startswith(_NOT_DATA)]
    dropped = Counter[str]()
    rows = []
    for file in files:
        records = read_records(in_code_page(file, encoding), layout, dropped)
        pairs = [(line, _checked_pair(record, layout, file, line)) for line, record in _join_clams(records, file)]
        rows += _without_equal_pairs(pairs, file, dropped)
    if not rows:
        raise file_error(path, None, "no pairs", _REMEDY)
    table = pd.DataFrame(rows)
    table.attrs["dropped"] = dict(dropped)
    return table


def _layout(columns: Mapping[str, str] | None) -> Layout:
    check_type(columns, Mapping | None, "columns", "a dict such as {'good': 'right', 'bad': 'wrong'}")
    own_names = {column: (str(name),) for column, name in (columns or {}).items()}
    if not set(own_names) <= set(_COLUMN_NAMES) or len(set(own_names.values())) < len(own_names):
        raise InputError(f"`columns` cannot be {columns}. Give a name of its own to any of good, bad and paradigm.")
    return Layout(_COLUMN_NAMES | own_names, _name_clams_cells, _REMEDY)


def _name_clams_cells(cells: list[str], delimiter: str) -> list[str] | None:
    """Of two bare sentences, either could be the good one. So only CLAMS may go without a header."""
    cells = trim_row(cells)
    return [_IS_GOOD, "sentence"] if len(cells) == 2 and cells[0].strip().lower() in ("true", "false") else None


def _join_clams(records: Iterable[Record], file: Path) -> Iterator[Record]:
    """Pair each False line with the True line above it. Other records pass as they are."""
    remedy = "In CLAMS's layout, each True line is followed by one or more False lines."
    good = None
    unpaired_line = None
    for line, record in records:
        if _IS_GOOD not in record:
            yield line, record
        elif record[_IS_GOOD].strip().lower() == "true":
            if unpaired_line:
                break
            good = record["sentence"]
            unpaired_line = line
        elif good is None:
            raise file_error(file, line, "a bad sentence has no good one above it", remedy)
        else:
            unpaired_line = None
            yield line, {"good": good, "bad": record["sentence"]}
    if unpaired_line:
        raise file_error(file, unpaired_line, "a good sentence has no bad one below it", remedy)


def _checked_pair(record: dict[str, Any], layout: Layout, file: Path, line: int) -> dict[str, Any]:
    pair = {side: text_field(record, side, layout, file, line).strip() for side in ("good", "bad")}
    # A stray no-break space would give one sentence other tokens, and so could decide the pair.
    pair = {side: text.replace("\u00a0", " ") for side, text in pair.items()}
    if not all(pair.values()):
        raise file_error(file, line, "a sentence is empty", "Fill it in, or remove the row.")
    if layout.columns["paradigm"] != _COLUMN_NAMES["paradigm"]:  # The user has named that column.
        required_field(record, "paradigm", layout, file, line)
    pair["paradigm"] = cell_text(record.get("paradigm")) or file.name.split(".")[0]
    return pair | {name: value for name, value in record.items() if name not in pair}


def _without_equal_pairs(pairs: list[Record], file: Path, dropped: Counter[str]) -> list[dict[str, Any]]:
    equal_lines = [line for line, pair in pairs if pair["good"].split() == pair["bad"].split()]
    if len(equal_lines) > _MOST_EQUAL_PAIRS * len(pairs):
        raise file_error(file, equal_lines[0], "the two sentences are equal", "Correct one, or remove the row.")
    if equal_lines:
        dropped["two equal sentences"] += len(equal_lines)
        warn(f"{file}: {len(equal_lines)} pairs of equal sentences are left out, the first in line {equal_lines[0]}.")
    return [pair for _, pair in pairs if pair["good"].split() != pair["bad"].split()]
