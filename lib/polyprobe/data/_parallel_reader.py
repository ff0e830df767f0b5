"""Read parallel text, in which line n of every language is the same sentence.

Each language has a plain file of its own, or several share one table that has a column for each. `read_sentences`
streams one language, `read_aligned_rows` streams them all in step, and `read_parallel` collects those rows.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import zip_longest

import pandas as pd

from polyprobe.checks import check_type
from polyprobe.data.plain_text import read_plain_text, refuse_markup
from polyprobe.errors import InputError
from polyprobe.formats.files import PathLike
from polyprobe.formats.lines import in_code_page
from polyprobe.formats.tables import Layout, is_text, read_records, text_field
from polyprobe.formats.tables.sheets import is_spreadsheet_error

FileByLanguage = Mapping[str, PathLike]


def read_parallel(files: Mapping[str, PathLike], *, encoding: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read line-aligned translations into a table with a column for each language.

    Every line is kept, empty ones too. Each run of white space becomes one space, and a spreadsheet's #N/A is empty.

    Args:
        files: The file of each language, by language code. One file given for several languages is a table whose
            header has their codes, or that has them inside a field `translation`, as on the Hugging Face hub.
        encoding: The legacy code page of any file that is not Unicode, by language: `{"de": "cp1252"}`.

    Returns:
        A row for each line, and the columns in the order of `files`. The table's `attrs["dropped"]` counts the title
        rows and empty rows that were left out of a shared file.

    Raises:
        InputError: If the files differ in length, or one holds markup, JSON or another format instead of sentences.

    Examples:
        >>> from pathlib import Path
        >>> from polyprobe import data
        >>> _ = Path("text.en").write_text("It snows.\\nWe wait.\\n")
        >>> _ = Path("text.de").write_text("Es schneit.\\nWir warten.\\n")
        >>> data.read_parallel({"en": "text.en", "de": "text.de"})
                  en           de
        0  It snows.  Es schneit.
        1   We wait.  Wir warten.
    """
    check_type(files, Mapping, "files", "a dict from each language to its file")
    check_type(encoding, Mapping | None, "encoding", "a dict from a language to its code page")
    if not files:
        raise InputError("Give a file for each language, such as {'en': 'text.en', 'de': 'text.de'}.")
    if encoding and not set(encoding) <= set(files):
        raise InputError(f"Give `encoding` by language, for any of {', '.join(files)}: such as {{'de': 'cp1252'}}.")
    dropped = Counter[str]()
    rows = read_aligned_rows(_with_code_pages(files, encoding or {}), dropped)
    corpus = pd.DataFrame(list(rows), columns=list(files), dtype=str)
    corpus.attrs["dropped"] = dict(dropped)
    return corpus


def _with_code_pages(files: FileByLanguage, encoding: Mapping[str, str]) -> FileByLanguage:
    """The same files, each carrying its code page. One that is named for a language holds for all that share a file."""
    code_page_by_file = {str(files[language]): code_page for language, code_page in encoding.items()}
    return {language: in_code_page(path, code_page_by_file.get(str(path))) for language, path in files.items()}


def read_aligned_rows(files: FileByLanguage, dropped: Counter[str]) -> Iterator[tuple[str, ...]]:
    """Yield each line's sentences in the order of `files`. Rows left out of a table are counted in `dropped`."""
    streams = [read_sentences(files, language, dropped) for language in files]
    for row in zip_longest(*streams):  # a file that has ended gives None
        if None not in row:
            yield tuple("" if is_spreadsheet_error(sentence) else collapse_spaces(sentence) for sentence in row)
        elif any(sentence and sentence.strip() for sentence in row):
            # Editors leave blank lines at the end of a file, so only text with no counterpart is a fault.
            raise _unequal_lengths_error(files)


def collapse_spaces(sentence: str) -> str:
    return " ".join(sentence.split())


def _unequal_lengths_error(files: FileByLanguage) -> InputError:
    line_counts = {}
    for language, path in files.items():
        line_counts[path] = sum(1 for _ in read_sentences(files, language, dropped=Counter()))
    lengths = ", ".join(f"{path} has {count} lines" for path, count in line_counts.items())
    return InputError(f"Parallel files differ in length: {lengths}. Give every sentence one line in each file.")


def read_sentences(files: FileByLanguage, language: str, dropped: Counter[str]) -> Iterator[str]:
    """Stream one language's sentences as they stand in its file. Rows left out of a table are counted in `dropped`."""
    path = files[language]
    languages_in_file = [code for code in files if str(files[code]) == str(path)]
    if len(languages_in_file) == 1:
        return read_plain_text(path)

    if is_text(path):
        refuse_markup(path)
    if language != languages_in_file[0]:
        dropped = Counter()  # the table is read once for each of its languages, but its rows are counted only once
    remedy = f"This file is given for {' and '.join(languages_in_file)}, so its header must name a column for each."
    column_names = {code: [code] for code in languages_in_file}
    layout = Layout(column_names, name_cells=lambda cells, delimiter: None, remedy=remedy)
    return _read_table_column(path, layout, language, dropped)


def _read_table_column(path: PathLike, layout: Layout, language: str, dropped: Counter[str]) -> Iterator[str]:
    for line, record in read_records(path, layout, dropped):
        if isinstance(record.get("translation"), dict):  # Hugging Face's data sets hold all languages in this field
            record = record["translation"] | record
        if language in record and record[language] is None:
            yield ""
        else:
            yield text_field(record, language, layout, path, line)
