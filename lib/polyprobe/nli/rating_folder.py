"""The files of a folder of ratings. None of them is ever overwritten.

    plan.json              who rates which item, with the gold labels
    rater-N.csv or .xlsx   the sheet that rater N fills in, without the gold labels
    rater-N.jsonl          a journal of the answers that rater N gave in the rating form
    returned/<hash>/...    a copy of each file that was merged, under the name that it came with
    returned/log.jsonl     when each of those came in, and from where

Any other sheet or journal with "rater" in its name is read too.
"""

import json
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from polyprobe.errors import file_error, warn
from polyprobe.formats.files import read_json, refuse_newer, sha256_of, write_bytes, write_json
from polyprobe.formats.journal import Journal
from polyprobe.nli._rating_sheets import has_items_of, rater_in_name, read_questions, read_sheet
from polyprobe.nli.rating_history import INSTANT, PARTS, History, Question, Sheet, Value, history_of
from polyprobe.nli.rating_instructions import CHOICES, SCORES

FORMAT = 1  # of plan.json
PLAN_FILE = "plan.json"

_RETURNED = "returned"
_SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
_LARGEST_SHEET = 20_000_000  # bytes; a larger file among the downloads is not opened
_MOST_LISTED = 30  # of the files that are passed over
_JOURNAL_START = b'{"format"'


class _Content(NamedTuple):
    """What one file holds. It is either a sheet or a journal."""

    rater: int
    sheet_values: dict[Question, Value]
    form_records: list[dict[str, Any]]

    def answer_count(self) -> int:
        from_form = {(record["item"], part) for record in self.form_records for part in PARTS if record[part]}
        return len(self.sheet_values) + len(from_form)


def save_plan(plan: pd.DataFrame, folder: Path) -> None:
    """Write plan.json, or check that the one in the folder holds the same plan."""
    rows = plan.astype(object).where(plan.notna(), other=None).to_dict("records")
    path = folder / PLAN_FILE
    if not path.exists():
        write_json(path, {"format": FORMAT, "rows": rows})
    elif read_json(path)["rows"] != rows:
        raise file_error(folder, None, "this folder holds the ratings of another plan", "Export to a new folder.")


def read_plan(folder: Path) -> pd.DataFrame:
    path = folder / PLAN_FILE
    if not path.is_file():
        raise file_error(folder, None, f"no {PLAN_FILE} here", "Give the folder that export_sheets wrote.")
    content = read_json(path)
    refuse_newer(content, FORMAT, folder)
    return pd.DataFrame(content["rows"])


def read_plan_for_form(folder: Path, rater: int) -> pd.DataFrame:
    """The plan. On a rater's own machine, where there is only that rater's sheet, its items stand in for the plan."""
    if (folder / PLAN_FILE).is_file():
        return read_plan(folder)
    sheets = [path for path in _raters_files(folder) if rater_in_name(path) == rater and not _is_journal(path)]
    if not sheets:
        remedy = f"Give the folder that export_sheets wrote, or one with rater-{rater}.csv in it."
        raise file_error(folder, None, f"no {PLAN_FILE} here, and no sheet of rater {rater}", remedy)
    return read_questions(sheets[0], rater)


def answers_journal(folder: Path, rater: int) -> Journal:
    """Return the journal in which the rating form saves one rater's answers."""
    return Journal(folder / f"rater-{rater}.jsonl", rater=rater)


def _log(folder: Path) -> Journal:
    return Journal(folder / _RETURNED / "log.jsonl", holds="returned ratings")


def _copy_path(folder: Path, entry: dict[str, Any]) -> Path:
    return folder / _RETURNED / entry["sha256"][:12] / entry["file"]


def visible_files(folder: Path) -> list[Path]:
    """Editors keep a lock file beside an open sheet, whose name starts with a dot or a tilde."""
    return sorted(path for path in folder.glob("[!.~]*") if path.is_file())


def _raters_files(folder: Path) -> list[Path]:
    """Notebooks and notes are left alone. Any other file with a rater's number is read, or refused with the reason."""
    named = [path for path in visible_files(folder) if "rater" in path.name.lower() and path.suffix != ".ipynb"]
    return [path for path in named if path.suffix.lower() in _SHEET_SUFFIXES or rater_in_name(path) is not None]


def _is_journal(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_JOURNAL_START)) == _JOURNAL_START or path.suffix == ".jsonl"


def _read_file(path: Path, plan: pd.DataFrame, dropped: Counter[str]) -> _Content:
    if not path.is_file():
        raise file_error(path, None, "no such file", "Check the path.")
    if _is_journal(path):
        return _read_journal(path, plan)
    rater, values = read_sheet(path, plan, dropped)
    return _Content(rater, values, form_records=[])


def _read_journal(path: Path, plan: pd.DataFrame) -> _Content:
    try:
        rater = json.loads(path.read_bytes().partition(b"\n")[0])["rater"]
    except (ValueError, KeyError, TypeError):  # The form may have been killed while it wrote the first line.
        rater = rater_in_name(path)
    items = set(plan["item"][plan.rater == rater])
    if not items:
        raise file_error(path, None, "this is no journal of one of the plan's raters", "Is it from another study?")
    records = Journal(path, rater=rater).records()
    for line, record in enumerate(records, start=2):
        is_valid = record.get("score", "") in (None, *SCORES) and record.get("label", "") in (None, *CHOICES)
        if not is_valid or record.get("item") not in items:
            problem = f"this is no answer to an item of rater {rater}"
            raise file_error(path, line, problem, "Is the journal from another study?")
    return _Content(rater, {}, records)


def _unmerged_files(folder: Path, log: Sequence[dict[str, Any]]) -> dict[Path, float]:
    """The raters' files that were put straight into the folder, each with the time at which it counts as come in."""
    merged = {entry["sha256"] for entry in log}
    paths = [path for path in _raters_files(folder) if sha256_of(path) not in merged]
    # Copying a file changes its date, so the dates give no order. A rater's sheets all count from the last of them.
    last_merge = max((entry["time"] for entry in log), default=0)
    times = {}
    for path in paths:
        same_rater = [other for other in paths if rater_in_name(other) == rater_in_name(path)]
        dates = [other.stat().st_mtime for other in same_rater if not _is_journal(other)]
        times[path] = max([last_merge + INSTANT, *dates])
    return times


def read_histories(
    folder: Path, plan: pd.DataFrame, dropped: Counter[str], only_rater: int | None = None
) -> dict[int, History]:
    """Each rater's answers, from all files. With `only_rater`, a fault in another rater's file stops nothing."""
    log = _log(folder).records()
    # A sheet that a rater changed back to what it was comes in twice.
    arrivals = [(_copy_path(folder, entry), entry["time"]) for entry in log if only_rater in (None, entry["rater"])]
    for path, time_in in _unmerged_files(folder, log).items():
        if only_rater is None or rater_in_name(path) in (None, only_rater):
            arrivals.append((path, time_in))
    if only_rater is None:
        _warn_of_unread_files(folder, log)

    contents = {path: _read_file(path, plan, dropped) for path in dict(arrivals)}
    histories = {}
    for rater in plan.rater.unique().tolist():
        own = {path: content for path, content in contents.items() if content.rater == rater}
        sheets = [Sheet(path.name, time_in, own[path].sheet_values) for path, time_in in arrivals if path in own]
        histories[rater] = history_of(sheets, [content.form_records for content in own.values()])
    return histories


def _warn_of_unread_files(folder: Path, log: Sequence[dict[str, Any]]) -> None:
    merged = {entry["sha256"] for entry in log}
    for path in visible_files(folder):
        is_read = "rater" in path.name.lower() or sha256_of(path) in merged
        if path.suffix.lower() in _SHEET_SUFFIXES and not is_read:
            warn(f"{path} is not read. If a rater sent it, add it with nli.merge_ratings.")


def find_returned_files(folder: Path, downloads: Path) -> list[Path]:
    """The sheets and journals in a folder and below it. A warning lists its other files."""
    plan = read_plan(folder)
    subfolders = [path for path in downloads.rglob("[!._]*/") if not path.resolve().is_relative_to(folder.resolve())]
    paths = [path for subfolder in [downloads, *sorted(subfolders)] for path in visible_files(subfolder)]
    returned = [path for path in paths if _is_from_a_rater(path, plan)]
    others = [str(path.relative_to(downloads)) for path in paths if path not in returned]
    if others:
        more = f", and {len(others) - _MOST_LISTED} more" if len(others) > _MOST_LISTED else ""
        warn(f"These files in {downloads} hold no ratings of this plan: {', '.join(others[:_MOST_LISTED])}{more}.")
    return returned


def _is_from_a_rater(path: Path, plan: pd.DataFrame) -> bool:
    """A file with a sheet's name counts whatever it holds, so that a fault in it is reported."""
    if path.suffix.lower() in _SHEET_SUFFIXES and rater_in_name(path) is not None:
        return True
    if path.stat().st_size > _LARGEST_SHEET:
        return False
    if _is_journal(path):
        content = path.read_bytes()
        return content.startswith(_JOURNAL_START) and any(item.encode() in content for item in plan["item"])
    return has_items_of(path, plan)


def _is_known(entry: dict[str, Any], entries: Sequence[dict[str, Any]]) -> bool:
    """Whether this file has come in before, unless another has stood in its place since."""
    from_same_place = [other for other in entries if other.get("from") == entry["from"]]
    if from_same_place:
        return from_same_place[-1]["sha256"] == entry["sha256"]
    return any((other["file"], other["sha256"]) == (entry["file"], entry["sha256"]) for other in entries)


def keep_returned_files(folder: Path, paths: Sequence[Path]) -> list[tuple[str, int, int, bool]]:
    """Copy the files that are new into the folder, and return (name, rater, answers, is new) for each of `paths`."""
    plan = read_plan(folder)
    contents = {path: _read_file(path, plan, Counter()) for path in paths}
    log = _log(folder)
    log.path.parent.mkdir(exist_ok=True)
    with log.lock:
        entries = log.records()
        # Sheets that already lie in the folder are kept too, so that they stay earlier whatever becomes of their dates.
        times = {path: time_in for path, time_in in _unmerged_files(folder, entries).items() if not _is_journal(path)}
        contents |= {path: _read_file(path, plan, Counter()) for path in times}
        earlier_times = [*times.values(), *(entry["time"] for entry in entries)]
        times |= dict.fromkeys(paths, max(time.time(), max(earlier_times, default=0) + INSTANT))

        new_entries: dict[Path, dict[str, Any]] = {}
        for path, time_in in times.items():
            entry = {"file": path.name, "sha256": sha256_of(path), "rater": contents[path].rater, "time": time_in}
            entry["from"] = str(path.resolve())
            if not _is_known(entry, [*entries, *new_entries.values()]) and contents[path].answer_count() > 0:
                write_bytes(_copy_path(folder, entry), path.read_bytes())
                new_entries[path] = entry
        if new_entries:
            log.append(new_entries.values())
    return [(path.name, contents[path].rater, contents[path].answer_count(), path in new_entries) for path in paths]
