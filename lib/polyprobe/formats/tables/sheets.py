"""Spreadsheets: reading an Excel workbook as rows of cells, and writing sheets in which text stays text.

A spreadsheet runs a cell such as `=2+2` or `-ish` as a formula, so both writers mark sentences as text. openpyxl is
imported inside the functions, because it is slow to import and most runs meet no workbook.
"""

import csv
import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from polyprobe.errors import InputError, file_error
from polyprobe.formats.archives import DAMAGE_ERRORS
from polyprobe.formats.files import PathLike, write_atomically, write_bytes
from polyprobe.formats.tables.layout import Layout, Rows, trim_row

_FORMULA_STARTS = ("=", "+", "-", "@")
# What a spreadsheet shows where it has no value, in its commonest languages. No pattern would spare a hashtag.
_ERROR_VALUES = frozenset(
    """
    #N/A #NAME? #VALUE! #REF! #DIV/0! #NUM! #NULL! #SPILL! #CALC! #ERROR!
    #NV #WERT! #BEZUG! #ZAHL! #NOM? #VALEUR! #NOMBRE! #NUL! #N/D #NOME? #VALORE! #RIF! #VALOR! #NÚM! #NULO!
    #¿NOMBRE? #¡VALOR! #¡REF! #¡DIV/0! #¡NUM! #¡NULO! #N/B #NAAM? #WAARDE! #VERW! #DEEL/0! #GETAL!
    #YOK #AD? #DEĞER! #BAŞV! #SAYI/0! #SAYI! #BOŞ! #PUUTTUU! #NIMI? #ARVO! #VIITTAUS! #JAKO/0! #LUKU!
    #SAKNAS! #NAMN? #VÄRDEFEL! #I/T #NAVN? #VERDI! #VÆRDI! #N/D! #NAZWA? #ARG! #ADR! #DZIEL/0! #HIÁNYZIK #NÉV? #ÉRTÉK!
    #NENÍ_K_DISPOZICI #NÁZEV? #HODNOTA! #ODKAZ! #Δ/Υ #ΟΝΟΜΑ? #ΤΙΜΗ! #Н/Д #ИМЯ? #ЗНАЧ! #ССЫЛКА! #ДЕЛ/0! #ЧИСЛО!
    """.split()  # noqa: SIM905
)
MAX_CELLS = 20_000_000  # from a sheet's first cell to its last row and column that hold anything
_MIN_COLUMN_WIDTH = 15  # characters
_MAX_COLUMN_WIDTH = 45  # characters; longer text wraps


def workbook_rows(path: PathLike, layout: Layout) -> Rows:
    """Return the rows of the one sheet that has a header. If none has, only one sheet may hold anything."""
    sheets = _read_nonempty_sheets(path)
    candidates = [rows for rows in sheets if layout.find_header(rows) is not None] or sheets
    if len(candidates) != 1:
        problem = f"{len(candidates)} of its sheets could be the table"
        raise file_error(path, None, problem, "Keep the table on one sheet.")
    return candidates[0]


def _read_nonempty_sheets(path: PathLike) -> list[Rows]:
    import openpyxl

    try:
        # openpyxl warns of styles and extensions that it does not know, which do not affect the values.
        with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
            # With `data_only`, a formula gives the value that was last computed for it.
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [_read_sheet(path, sheet) for sheet in workbook.worksheets]
    except InputError:
        raise
    except (KeyError, ValueError, TypeError, ParseError, *DAMAGE_ERRORS):
        raise file_error(path, None, "the workbook is damaged", "Open it in a spreadsheet and save it again.") from None
    return [rows for rows in sheets if rows]


def _read_sheet(path: PathLike, sheet: Any) -> Rows:
    """Return a sheet's cells as text, with all rows as wide as the widest. A sheet with no values gives no rows."""
    sheet.reset_dimensions()  # some writers record a wrong size, which would cut rows off
    rows = []
    width = 0
    for number, values in enumerate(sheet.values, 1):
        cells = trim_row(["" if value is None else str(value) for value in values])
        rows.append(cells)
        width = max(width, len(cells))
        if cells and number * width > MAX_CELLS:
            problem = f"the sheet reaches to this row and to column {width:,}, over the limit of {MAX_CELLS:,} cells"
            raise file_error(path, number, problem, "Delete any stray cells outside the table, or save it as CSV.")
    if width == 0:
        return []
    # An empty row needs no padding, and formatting alone may have left a million of them.
    return [(number, cells + [""] * (width - len(cells)) if cells else []) for number, cells in enumerate(rows, 1)]


def is_spreadsheet_error(text: str) -> bool:
    return text.strip() in _ERROR_VALUES


def escape_formula(text: str) -> str:
    """Put an apostrophe before a CSV cell that a spreadsheet would otherwise run as a formula."""
    if text.lstrip().startswith(_FORMULA_STARTS):
        return f"'{text}"
    return text


def unescape_formula(text: str) -> str:
    """The reverse of `escape_formula`."""
    unescaped = text.removeprefix("'")
    return unescaped if escape_formula(unescaped) == text else text


def write_csv(path: Path, rows: Sequence[Sequence[str]]) -> None:
    """Write a CSV file that is meant to be opened in a spreadsheet."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        writer.writerow([escape_formula(cell) for cell in row])
    write_bytes(path, text.getvalue().encode("utf-8-sig"))  # Excel needs a byte order mark to read UTF-8


def write_workbook(path: Path, rows: Sequence[Sequence[str]], choices: Mapping[str, Sequence[object]]) -> None:
    """Write a workbook with one sheet, whose header is the first of `rows`.

    Every value is a text cell. The cells of a column that is named in `choices` get a menu of those choices.
    """
    import openpyxl

    workbook = openpyxl.Workbook()
    sheet = workbook.active
    columns = zip(*rows, strict=True)
    for column, (name, *texts) in enumerate(columns, 1):
        _write_column(sheet, column, name, texts, wraps=column < len(rows[0]))
        if name in choices:
            _add_menu(sheet, column, last_row=len(rows), choices=choices[name])
    sheet.freeze_panes = "A2"  # the header stays in view
    with write_atomically(path) as scratch:
        workbook.save(scratch)


def _write_column(sheet: Any, column: int, name: str, texts: Sequence[str], wraps: bool) -> None:
    """Write `name` into row 1 and `texts` below it. Columns count from 1. The last one need not wrap its text."""
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font

    header_cell = sheet.cell(1, column, name)
    header_cell.font = Font(bold=True)
    width = max(_MIN_COLUMN_WIDTH, *map(len, texts))
    sheet.column_dimensions[header_cell.column_letter].width = min(width, _MAX_COLUMN_WIDTH)
    for row, text in enumerate(texts, 2):
        if not text:
            continue
        cell = sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
        cell.data_type = "s"  # a string, even if it starts with =
        cell.quotePrefix = True  # and still a string after someone edits the cell
        cell.alignment = Alignment(wrap_text=wraps, vertical="top")


def _add_menu(sheet: Any, column: int, last_row: int, choices: Sequence[object]) -> None:
    """Give each cell under a column's header a drop-down menu."""
    from openpyxl.worksheet.datavalidation import DataValidation

    items = ",".join(str(choice) for choice in choices)
    menu = DataValidation(type="list", formula1=f'"{items}"')
    letter = sheet.cell(1, column).column_letter
    menu.add(f"{letter}2:{letter}{last_row}")
    sheet.add_data_validation(menu)
