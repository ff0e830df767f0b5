"""Read NLI pairs as SNLI, MultiNLI, XNLI, NLI-TR and Hugging Face write them, and save them as NLI-TR does.

`formats.tables` turns the file into records. This module knows what data sets call their columns and how they spell
their labels, and it refuses a file whose numbered labels could mean something else than they seem to.
"""

import bz2
import gzip
import json
import lzma
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe.checks import check_table, check_type
from polyprobe.data.nli_pairs import LABELS
from polyprobe.errors import InputError, file_error, suggest
from polyprobe.formats.files import PathLike, as_path, write_bytes
from polyprobe.formats.lines import in_code_page
from polyprobe.formats.tables import Layout, cell_text, read_records, required_field, text_field

# The names that each column goes by, the most trusted first.
_COLUMN_NAMES = {
    "premise": ("premise", "sentence1", "sent1", "s1", "text1", "text_a", "sentence_a", "context"),
    "hypothesis": ("hypothesis", "sentence2", "hypo", "sent2", "s2", "text2", "text_b", "sentence_b"),
    "label": ("gold_label", "label", "gold", "labels", "entailment_label", "entailment_judgment", "class", "relation"),
}
_LANGUAGE_FIELDS = ("language", "Language", "LANGUAGE")

# Maps a label as the file has it, in lower case, to its name. None means that the pair has no gold label.
Spellings = dict[str, str | None]

_LABEL_WORDS: Spellings = {
    **dict.fromkeys(("entailment", "e", "entails", "entail"), "entailment"),
    **dict.fromkeys(("neutral", "n"), "neutral"),
    **dict.fromkeys(("contradiction", "c", "contradictory", "contradicts", "contradict"), "contradiction"),
    **dict.fromkeys(("-", "-1", "", "hidden"), None),
}
# This is Hugging Face's order for SNLI, MultiNLI, XNLI and NLI-TR.
_LABEL_NUMBERS: Spellings = {"0": "entailment", "1": "neutral", "2": "contradiction"}
# Of three equally common labels, one is absent from this many pairs about once in a thousand times.
_PAIRS_THAT_SHOW_ALL_LABELS = 20

_FIELD_OF_COLUMN = {"premise": "sentence1", "hypothesis": "sentence2", "label": "gold_label"}
_NO_GOLD_LABEL = "-"
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, mtime=0),  # with no time in the header, the same pairs give the same bytes
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}
_MISLEADING_SUFFIXES = (".zip", ".zst", ".parquet", ".xlsx")  # they name formats that `write_nli` does not write


def read_nli(
    path: PathLike,
    language: str | None = None,
    *,
    encoding: str | None = None,
    labels: Sequence[str] | Mapping[Any, str] | None = None,
    columns: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Read a file of NLI pairs: JSON, JSON Lines, Parquet, an Excel workbook or delimited text.

    The columns are found by their usual names. With no header, they are the premise, the hypothesis and the label.
    A test file may have no label column.
    The labels 0, 1 and 2 mean entailment, neutral and contradiction, as on the Hugging Face hub.

    Args:
        path: The file, which may be compressed.
        language: Keeps only this language's pairs from a file that has a `language` field, such as XNLI's.
        encoding: The file's legacy code page, such as "cp1254", if it is not Unicode.
        labels: The names of the file's classes, in the order of their numbers or as a mapping from what the file has:
            `["entailment", "not_entailment"]` for RTE.
        columns: Which of the file's columns to use, by role: `{"premise": "sentence_A_Ja"}`. The roles are premise,
            hypothesis and label.

    Returns:
        The columns premise, hypothesis and label, and then the file's other fields. The label is missing where a pair
        has no gold label. The table's `attrs["dropped"]` counts the rows that were left out, by reason, and
        `attrs["file"]` is the file's name.

    Raises:
        InputError: If there are no pairs, if a label is unknown, or if the file uses only two of the numbers 0, 1
            and 2 and `labels` does not say what they mean.

    Examples:
        >>> from pathlib import Path
        >>> from polyprobe import data
        >>> _ = Path("pairs.csv").write_text("sentence1,sentence2,label\\nIt snows.,It is hot.,2\\n")
        >>> data.read_nli("pairs.csv")
             premise  hypothesis          label
        0  It snows.  It is hot.  contradiction
    """
    check_type(language, str | None, "language", "a code such as tr")
    check_type(labels, Sequence | Mapping | None, "labels", "a list or a dict of the labels' names")
    check_type(columns, Mapping | None, "columns", "a dict of column names")
    layout = _table_layout(columns)
    spellings = _label_spellings(labels)
    pairs = []
    has_labels = None  # The first pair decides.
    dropped = Counter[str]()
    unnamed_numbers = Counter[str]()  # the labels that are a number, with no label_text to say what it means
    for line, record in read_records(in_code_page(path, encoding), layout, dropped):
        if language and _is_in_other_language(record, language):
            dropped["in another language"] += 1
            continue
        if has_labels is None:
            has_labels = _has_label_column(record, columns)
        if not has_labels:
            record = _with_no_gold_label(record, path, line)
        pair = _read_pair(record, layout, spellings, path, line)
        raw_label = cell_text(record["label"])
        if not raw_label and not pair["hypothesis"].strip():
            dropped["with neither hypothesis nor label"] += 1
            continue
        pairs.append(pair)
        if raw_label in _LABEL_NUMBERS and _label_text(record) is None:
            unnamed_numbers[raw_label] += 1

    if not pairs:
        problem = f"no pairs in {language!r}" if language else "no pairs"
        raise file_error(path, None, problem, "Check the file and the language.")
    if labels is None:
        _refuse_two_way_numbers(unnamed_numbers, path)
    table = _as_table(pairs)
    table.attrs["dropped"] = dict(dropped)
    table.attrs["file"] = Path(path).name
    return table


def _table_layout(columns: Mapping[str, str] | None) -> Layout:
    """What to expect of the table. If the user names columns, the file must have a header that holds them."""
    if not columns:
        remedy = (
            "With no header, the columns are premise, hypothesis and label. To choose among a header's own, give "
            "read_nli columns={'premise': ..., 'hypothesis': ..., 'label': ...}."
        )
        return Layout(_COLUMN_NAMES, name_cells=_name_cells, remedy=remedy)

    names: dict[str, Sequence[str]] = dict(_COLUMN_NAMES)
    for role in columns:
        if role not in _COLUMN_NAMES:
            raise InputError(f"`columns` has the key '{role}', which is no role. {suggest(role, _COLUMN_NAMES)}")
        names[role] = (columns[role],)
    remedy = f"No header has the columns {list(columns.values())}. Check their names against the file's first row."
    return Layout(names, name_cells=lambda cells, delimiter: None, remedy=remedy)


def _name_cells(cells: list[str], delimiter: str) -> list[str]:
    """With no header, two cells are a pair with no label only if a tab parts them. Any sentence may hold a comma."""
    is_bare_pair = (
        delimiter == "\t" and len(cells) == 2 and cells[1].strip().lower() not in _LABEL_WORDS | _LABEL_NUMBERS
    )
    return ["premise", "hypothesis"] if is_bare_pair else list(_COLUMN_NAMES)


def _has_label_column(record: dict[str, Any], columns: Mapping[str, str] | None) -> bool:
    """Labels under a name that we do not know count too, so that the error asks for that name."""
    is_named = "label" in record or "label" in (columns or {})
    return is_named or any(str(value).strip().lower() in LABELS for value in record.values())


def _with_no_gold_label(record: dict[str, Any], path: PathLike, line: int) -> dict[str, Any]:
    if "label" in record:
        raise file_error(path, line, "this pair has a label, but the first has none", "Write - where there is none.")
    return record | {"label": None}


def _label_spellings(labels: Sequence[str] | Mapping[Any, str] | None) -> Spellings:
    """Every spelling of a label that the file may use. The user's `labels` take the place of the usual numbers."""
    if labels is None:
        return _LABEL_WORDS | _LABEL_NUMBERS
    name_by_key = dict(labels) if isinstance(labels, Mapping) else dict(enumerate(labels))
    if isinstance(labels, str) or not all(isinstance(name, str) for name in name_by_key.values()):
        raise InputError("Give `labels` as the classes' names in the order of their numbers, or as {number: name}.")

    key_spellings: Spellings = {}
    for key, name in name_by_key.items():
        standard_name = _LABEL_WORDS.get(name.lower(), name)  # "Entails" becomes "entailment"; a new name stays
        key_spellings[cell_text(key).lower()] = standard_name
    # The file may also spell a class by the user's name for it.
    name_spellings: Spellings = {name.lower(): name for name in key_spellings.values() if name}
    return _LABEL_WORDS | name_spellings | key_spellings


def _is_in_other_language(record: dict[str, Any], language: str) -> bool:
    """A record that does not state its language is taken to be in the wanted one."""
    for name in _LANGUAGE_FIELDS:
        if name in record:
            return str(record[name]).strip().lower() != language.lower()
    return False


def _read_pair(
    record: dict[str, Any], layout: Layout, spellings: Spellings, path: PathLike, line: int
) -> dict[str, Any]:
    """The record's premise, hypothesis and label, followed by its other fields."""
    pair = {
        "premise": text_field(record, "premise", layout, path, line),
        "hypothesis": text_field(record, "hypothesis", layout, path, line),
        "label": _read_label(record, layout, spellings, path, line),
    }
    other_fields = {name: value for name, value in record.items() if name not in pair}
    return pair | other_fields


def _read_label(record: dict[str, Any], layout: Layout, spellings: Spellings, path: PathLike, line: int) -> str | None:
    spelling = cell_text(required_field(record, "label", layout, path, line)).lower()
    if spelling not in spellings:
        remedy = (
            f"Use {', '.join(LABELS)} (or 0, 1, 2 in that order), and - where there is no gold label; or name other "
            f"classes with read_nli's `labels`. {layout.remedy}"
        )
        raise file_error(path, line, f"unknown label {record['label']!r:.60}", remedy)

    label = spellings[spelling]
    label_text = _label_text(record)
    if label_text is not None and label_text != label:
        remedy = "The file numbers its classes in another order. Give read_nli columns={'label': 'label_text'}."
        raise file_error(path, line, f"the label {spelling} means {label}, but label_text says {label_text}", remedy)
    return label


def _label_text(record: dict[str, Any]) -> str | None:
    """The label's name, which some data sets give beside its number in the field `label_text`."""
    name = cell_text(record.get("label_text")).lower()
    return name if name in LABELS else None


def _refuse_two_way_numbers(number_counts: Counter[str], path: PathLike) -> None:
    """Refuse a file with only two label numbers: entailment is 1 in WNLI but 0 in RTE, so the numbers do not tell."""
    pair_count = number_counts.total()
    if pair_count >= _PAIRS_THAT_SHOW_ALL_LABELS and len(number_counts) == 2:
        numbers = " and ".join(sorted(number_counts))
        remedy = (
            "Give read_nli their names in order, such as labels=['entailment', 'not_entailment'], or write the names "
            "into the file."
        )
        raise file_error(path, None, f"its {pair_count} labels are only {numbers}, so their meaning is unknown", remedy)


def _as_table(pairs: list[dict[str, Any]]) -> pd.DataFrame:
    """Only a column with no gaps gets a type of its own, since a gap would turn integer ids into floats."""
    table = pd.DataFrame(pairs, dtype=object)
    for name in table.columns:
        if table[name].notna().all():
            table[name] = table[name].infer_objects()
    return table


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
