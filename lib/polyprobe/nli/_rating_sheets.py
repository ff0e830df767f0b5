"""One rater's sheet: writing it, and reading it back under any name."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe.errors import InputError, file_error, suggest
from polyprobe.formats import older
from polyprobe.formats.lines import InCodePage
from polyprobe.formats.tables import Layout, cell_text, read_records, required_field
from polyprobe.formats.tables.layout import Record
from polyprobe.formats.tables.sheets import unescape_formula, write_csv, write_workbook
from polyprobe.nli.rating_design import TEXT_COLUMNS
from polyprobe.nli.rating_history import Question, Value
from polyprobe.nli.rating_instructions import CHOICES, SCORES, SHEET_INSTRUCTIONS

_QUESTION_COLUMNS = ["item", *TEXT_COLUMNS]
_COLUMNS = [*_QUESTION_COLUMNS, "score", "label", "rater", "instructions"]
_LABEL_BY_SPELLING = {spelling: label for label in CHOICES for spelling in (label, label[0])}
_RATER_IN_NAME = re.compile(r"rater[\W_]*(\d{1,3})(?!\d)", re.IGNORECASE)  # A longer number is a date.
_DATE_IN_NAME = re.compile(r"rater[\W_]*\d{1,2}[-_.]\d{1,2}(?!\d)", re.IGNORECASE)  # as in rater_12_05.csv
_MISSING_IN_R = "NA"
_FIRST_ROWS = 20  # by which a file is known as a sheet


def _columns_without_header(cells: list[str], delimiter: str) -> list[str] | None:
    """Name the columns of a sheet that has lost its header, provided that it has as many as were exported."""
    return _COLUMNS[: len(cells)] if older.FEWEST_SHEET_COLUMNS <= len(cells) <= len(_COLUMNS) else None


# The headings under which each column is recognised.
_HEADINGS = {"item": ["item", "id"], "score": ["score", "rating", "quality"], "label": ["label"]}
_HEADINGS |= {column: [column] for column in [*TEXT_COLUMNS, "rater"]}
_LAYOUT = Layout(_HEADINGS, _columns_without_header, "Keep the sheet's header and columns.", ragged=True)


def write_sheet(path: Path, items: pd.DataFrame) -> None:
    """The instructions stand in a last column, a line in each row, so that the file stays a plain table."""
    last_row = len(items) - 1
    instructions = [*SHEET_INSTRUCTIONS[:last_row], " ".join(SHEET_INSTRUCTIONS[last_row:])]
    instructions += [""] * (len(items) - len(instructions))
    rater = str(items.rater.iloc[0])
    questions = items[_QUESTION_COLUMNS].values.tolist()
    rows = [[*question, "", "", rater, line] for question, line in zip(questions, instructions, strict=True)]
    if path.suffix == ".csv":
        write_csv(path, [_COLUMNS, *rows])
    else:
        write_workbook(path, [_COLUMNS, *rows], choices={"score": SCORES, "label": CHOICES})


def rater_in_name(path: Path) -> int | None:
    """None if the name has no number, or one that may be the start of a date."""
    return None if _DATE_IN_NAME.search(path.name) else _number_in_name(path)


def _number_in_name(path: Path) -> int | None:
    match = _RATER_IN_NAME.search(path.name)
    return int(match[1]) if match else None


def has_items_of(path: Path, plan: pd.DataFrame) -> bool:
    """Whether a file is a table whose first rows name one of the plan's items."""
    try:
        rows = list(islice(read_records(InCodePage(path, "utf-8", "replace"), _LAYOUT, Counter()), _FIRST_ROWS))
    except InputError:
        return False
    return plan["item"].isin([cell_text(record.get("item")).lower() for _, record in rows]).any().item()


def read_questions(path: Path, rater: int) -> pd.DataFrame:
    """A sheet's items as rows of a plan, for a rater who has only the sheet. A pair's `gold` is not known."""
    rows = []
    for line, record in read_records(path, _LAYOUT, Counter()):  # These texts are shown, so no letter may be lost.
        texts = {name: unescape_formula(required_field(record, name, _LAYOUT, path, line)) for name in TEXT_COLUMNS}
        if texts["hypothesis"] == texts["hypothesis_en"] == _MISSING_IN_R:
            texts |= {"hypothesis": "", "hypothesis_en": ""}
        gold = "hidden" if texts["hypothesis"] else None
        rows.append({"item": _cell(record, "item", path, line), **texts, "gold": gold, "rater": rater})
    return pd.DataFrame(rows)


def read_sheet(path: Path, plan: pd.DataFrame, dropped: Counter[str]) -> tuple[int, dict[Question, Value]]:
    """Whose sheet this is, and its answers. Each row is checked against that rater's rows of the plan."""
    # Answers and ids are ASCII, and the texts come from the plan, so a sheet saved in any code page can be read.
    rows = list(read_records(InCodePage(path, "utf-8", "replace"), _LAYOUT, dropped))
    rater = _find_rater(path, rows, plan)
    items = plan[plan.rater == rater]
    is_pair = dict(zip(items["item"], items.gold.notna(), strict=True))
    english_of_item = {row["item"]: _english_letters(row) for row in items.to_dict("records")}

    values: dict[Question, Value] = {}
    for line, record in rows:
        item = _cell(record, "item", path, line)
        if item not in english_of_item:
            remedy = "Keep each sheet's columns item and rater as they are."
            raise file_error(path, line, f"the item {item!r:.60} is not this rater's", remedy)
        english = _english_letters(record)
        is_another_items_text = english != english_of_item[item] and english in english_of_item.values()
        if "hypothesis_en" in record and is_another_items_text:
            remedy = "Some columns were sorted without the others. Put each id back beside its sentences."
            raise file_error(path, line, f"the item {item} stands beside another item's sentences", remedy)

        for part, value in _read_answer(record, is_pair[item], path, line).items():
            if values.setdefault((item, part), value) != value:
                raise file_error(path, line, f"an earlier row gives this item another {part}", "Keep one of the rows.")
    return rater, values


def _find_rater(path: Path, rows: list[Record], plan: pd.DataFrame) -> int:
    """Go by the column `rater`. A sheet without it goes by its items, or by its name if several raters have those."""
    raters = plan.rater.unique().tolist()
    named = rater_in_name(path)
    written = {cell_text(record.get("rater")) for _, record in rows}
    in_column = [rater for rater in raters if str(rater) in written]
    if len(in_column) > 1:
        raise file_error(path, None, f"it has rows of the raters {in_column}", "Keep each rater's rows in one file.")
    if in_column and named not in (None, *in_column):
        problem = f"its name says rater {named}, but its column `rater` says {in_column[0]}"
        raise file_error(path, None, problem, "Correct the one that is wrong.")
    if in_column:
        return in_column[0]

    items = {_cell(record, "item", path, line) for line, record in rows}
    by_items = [rater for rater in raters if items <= set(plan["item"][plan.rater == rater])]
    if len(by_items) == 1:
        return by_items[0]
    number = _number_in_name(path)
    if number is not None and number in raters:
        return number
    if not by_items:
        raise file_error(path, None, "no rater of this plan has these items", "Is it a sheet of another study?")
    remedy = "Name it rater-N.csv or rater-N.xlsx."
    raise file_error(path, None, f"it could be from any of the raters {by_items}", remedy)


def _english_letters(row: Mapping[Any, Any]) -> str:
    """Return the ASCII letters and digits of a row's English sentences, which survive in every code page."""
    english = f"{cell_text(row.get('premise_en'))}|{cell_text(row.get('hypothesis_en'))}"
    return re.sub("[^A-Za-z0-9|]", "", english)


def _cell(record: dict[str, Any], column: str, path: Path, line: int) -> str:
    """Return a cell as lower-case text. A spreadsheet's 4.0 or 4,0 is "4", and an empty cell or R's NA is ""."""
    text = cell_text(required_field(record, column, _LAYOUT, path, line))
    return "" if text == _MISSING_IN_R else text.lower()


def _read_answer(record: dict[str, Any], is_pair: bool, path: Path, line: int) -> dict[str, Value]:
    """The score and the label of a row, as far as they are given."""
    score = _cell(record, "score", path, line)
    label = _cell(record, "label", path, line)
    answer: dict[str, Value] = {}
    if score:
        if not re.fullmatch("[1-5]", score):
            remedy = "Give a whole number from 1 to 5, or leave it empty."
            raise file_error(path, line, f"the score is {score!r}", remedy)
        answer["score"] = int(score)
    if label:
        if not is_pair:
            remedy = "A premise takes a score only; are the rows shifted?"
            raise file_error(path, line, "a label on a row with no hypothesis", remedy)
        if label not in _LABEL_BY_SPELLING:
            raise file_error(path, line, f"the label is {label!r}", suggest(label, CHOICES))
        answer["label"] = _LABEL_BY_SPELLING[label]
    return answer
