"""A folder of ratings: the plan, a sheet per rater, and the answers that the rating widget saved."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe._errors import fault, suggest
from polyprobe._files import PathLike, read_json, write_json, write_text
from polyprobe._journal import Journal
from polyprobe._tables import read_records, sheet_text
from polyprobe.data._nli import LABELS
from polyprobe.nli._design import TEXTS

FORMAT = 1
CHOICES = (*LABELS, "broken")
_PLAN = "plan.json"
_COLUMNS = ["item", *TEXTS, "score", "label"]
Answer = tuple[int | None, str | None]


def export_sheets(plan: pd.DataFrame, folder: PathLike) -> list[Path]:
    """Write `rater-N.csv` for each rater of an `assign_raters` plan, without gold labels. None is overwritten."""
    folder = Path(folder)
    saved = {"format": FORMAT, "rows": plan.astype(object).where(plan.notna(), None).to_dict("records")}
    if not (folder / _PLAN).exists():
        write_json(folder / _PLAN, saved)
    elif read_json(folder / _PLAN)["rows"] != saved["rows"]:
        raise fault(folder, None, "this folder holds the ratings of another plan", "Export to a new folder.")
    paths = []
    for rater, rows in plan.groupby("rater"):
        paths.append(path := folder / f"rater-{rater}.csv")
        if not path.exists():
            cells = ([*map(sheet_text, row), "", ""] for row in rows[_COLUMNS[:-2]].values.tolist())
            csv.writer(text := io.StringIO()).writerows([_COLUMNS, *cells])
            write_text(path, "\ufeff" + text.getvalue())  # Excel needs the mark to read UTF-8
    return paths


def read_plan(folder: Path) -> pd.DataFrame:
    if not (folder / _PLAN).is_file():
        raise fault(folder, None, f"no {_PLAN} here", "Give the folder that export_sheets wrote.")
    saved = read_json(folder / _PLAN)
    if saved["format"] > FORMAT:
        raise fault(folder, None, "a newer polyprobe wrote this plan", "Upgrade polyprobe.")
    return pd.DataFrame(saved["rows"])


def answers_journal(folder: Path, rater: int) -> Journal:
    return Journal(folder / f"rater-{rater}.jsonl", rater=rater)


def _answer(record: dict[str, Any], is_pair: bool, path: Path, line: int) -> Answer:
    score, label = (record.get(name, "").strip().lower() for name in ("score", "label"))
    if score and not re.fullmatch(r"[1-5](?:[.,]0+)?", score):
        raise fault(path, line, f"the score is {score!r}", "Give a whole number from 1 to 5, or leave it empty.")
    if label and not is_pair:
        raise fault(
            path, line, "a label on a row with no hypothesis", "A premise takes a score only; are the rows shifted?"
        )
    spelled = [choice for choice in CHOICES if label in (choice, choice[0])]
    if label and not spelled:
        raise fault(path, line, f"the label is {label!r}", suggest(label, CHOICES))
    return int(score[0]) if score else None, spelled[0] if label else None


def _sheet(path: Path, is_pair: dict[str, bool]) -> Iterator[tuple[int, str, Answer]]:
    for line, record in read_records(path, lambda row: "item" in (cell.strip().lower() for cell in row), _COLUMNS):
        record = {name.lower(): str(value) for name, value in record.items()}
        if not {"item", "score", "label"} <= record.keys():
            raise fault(path, line, "the column item, score or label is missing", "Keep the sheet's header.")
        if (item := record["item"].strip()) not in is_pair:
            raise fault(
                path, line, f"the item {item!r} is not this rater's", "Keep each sheet's name and its item column."
            )
        yield line, item, _answer(record, is_pair[item], path, line)


def answers_of(folder: Path, rater: int, items: pd.DataFrame) -> dict[str, Answer]:
    """In the widget the last answer counts. A sheet may repeat it, but not contradict it."""
    answers = {r["item"]: (r["score"], r["label"]) for r in answers_journal(folder, rater).records()}
    if (path := folder / f"rater-{rater}.csv").exists():
        for line, item, answer in _sheet(path, dict(zip(items["item"], items.gold.notna(), strict=True))):
            before = answers.get(item, (None, None))
            if any(None not in both and both[0] != both[1] for both in zip(before, answer, strict=True)):
                raise fault(
                    path,
                    line,
                    f"this item was also answered {before}",
                    "Make the two agree, or empty this row's answer.",
                )
            answers[item] = answer[0] or before[0], answer[1] or before[1]
    return answers


def read_ratings(folder: PathLike) -> pd.DataFrame:
    """The plan with each rater's `score` (1-5) and `label`, from sheets and widget; missing until given."""
    plan, folder = read_plan(Path(folder)), Path(folder)
    expected = {f"rater-{rater}.{suffix}" for rater in plan.rater.unique() for suffix in ("csv", "jsonl")}
    for path in folder.glob("rater*"):
        if path.name not in expected:
            raise fault(
                path,
                None,
                "this file would not be read",
                "Save each sheet as CSV under its own name, and move others out.",
            )
    answers = {rater: answers_of(folder, int(rater), items) for rater, items in plan.groupby("rater")}
    given = [answers[rater].get(item, (None, None)) for rater, item in zip(plan.rater, plan["item"], strict=True)]
    return plan.assign(
        score=pd.Series([a[0] for a in given], dtype=float), label=pd.Series([a[1] for a in given], dtype=object)
    )
