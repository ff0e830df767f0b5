"""Save NLI pairs as JSON Lines, with the field names of SNLI and NLI-TR."""

import bz2
import gzip
import json
import lzma
from collections.abc import Callable
from functools import partial

import pandas as pd

from polyprobe.checks import check_table
from polyprobe.errors import file_error
from polyprobe.formats.files import PathLike, as_path, write_bytes

_FIELD_OF_COLUMN = {"premise": "sentence1", "hypothesis": "sentence2", "label": "gold_label"}
_NO_GOLD_LABEL = "-"
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, mtime=0),  # with no time in the header, the same pairs give the same bytes
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}
_MISLEADING_SUFFIXES = (".zip", ".zst", ".parquet", ".xlsx")  # they name formats that `write_nli` does not write


def write_nli(pairs: pd.DataFrame, path: PathLike) -> None:
    """Save pairs as JSON Lines in NLI-TR's form, which `read_nli` reads back.

    Each line has sentence1, sentence2, gold_label (`-` where there is none) and the table's other columns. A value
    that is NaN is left out of its line.

    Args:
        pairs: A table with the columns premise, hypothesis and label.
        path: The file to write. A name that ends in .gz, .bz2 or .xz gives a file compressed that way, and any other
            gives plain text.

    Raises:
        InputError: If the name ends in .zip, .zst, .parquet or .xlsx.

    Examples:
        >>> from pathlib import Path
        >>> import pandas as pd
        >>> from polyprobe import data
        >>> pairs = pd.DataFrame({"premise": ["It snows."], "hypothesis": ["It is cold."], "label": ["entailment"]})
        >>> data.write_nli(pairs, "pairs.jsonl")
        >>> print(Path("pairs.jsonl").read_text())
        {"gold_label": "entailment", "sentence1": "It snows.", "sentence2": "It is cold."}
    """
    path = as_path(path)
    suffix = path.suffix.lower()
    if suffix in _MISLEADING_SUFFIXES:
        raise file_error(path, None, "pairs are written as JSON Lines", "End the name in .jsonl or .jsonl.gz.")
    check_table(pairs, "pairs", ["label"], may_be_empty=True)
    content = _json_lines(pairs).encode()
    if suffix in _COMPRESSORS:
        content = _COMPRESSORS[suffix](content)
    write_bytes(path, content)


def _json_lines(pairs: pd.DataFrame) -> str:
    labels = pairs.label.astype(object).where(pairs.label.notna(), _NO_GOLD_LABEL)
    table = pairs.assign(label=labels).rename(columns=_FIELD_OF_COLUMN)
    lines = []
    for record in table.to_dict("records"):
        # JSON has no NaN. Only NaN differs from itself, so this leaves it out and keeps None and lists.
        fields = {name: value for name, value in record.items() if value == value}
        lines.append(json.dumps(fields, ensure_ascii=False, sort_keys=True) + "\n")
    return "".join(lines)
