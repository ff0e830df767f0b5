"""Collect ratings: hand out sheets, take them back, and read what has been answered. `rating_folder` has the files."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from polyprobe.checks import check_table, check_text, check_type
from polyprobe.errors import InputError, warn
from polyprobe.formats.files import PathLike, as_path
from polyprobe.nli._rating_sheets import write_sheet
from polyprobe.nli.rating_folder import find_returned_files, keep_returned_files, read_histories, read_plan, save_plan
from polyprobe.nli.rating_history import PARTS, Answer, standing_answers, standing_values

_CORRECTED = "corrected"
_TO_ASK = "ask the rater"


def export_sheets(plan: pd.DataFrame, folder: PathLike, kind: str = "csv") -> list[Path]:
    """Write a sheet for each rater to fill in, with instructions and without the gold labels.

    A sheet that exists is never overwritten.

    Args:
        plan: Who rates which item, from `assign_raters`. It is saved in the folder as `plan.json`.
        folder: The folder for this plan's ratings.
        kind: "csv", or "xlsx" for Excel workbooks with a menu for each answer.

    Returns:
        The path of each rater's sheet, `rater-N.csv` or `rater-N.xlsx`.

    Raises:
        InputError: The folder holds the ratings of another plan.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> pairs = pd.DataFrame({"premise": "It snows.", "hypothesis": ["It is cold.", "It is late.", "It is hot."]})
        >>> pairs["label"] = ["entailment", "neutral", "contradiction"]
        >>> plan = nli.assign_raters(nli.sample_sets(pairs, pairs, sets=1, fold="dev"), raters=2, per_set=2)
        >>> [path.name for path in nli.export_sheets(plan, "sheets")]
        ['rater-1.csv', 'rater-2.csv']
    """
    check_table(plan, "plan", ["item", "rater"])
    check_text(kind=kind)
    if kind not in ("csv", "xlsx"):
        raise InputError(f"There is no kind of sheet '{kind}'. Choose csv or xlsx.")
    folder = as_path(folder)
    save_plan(plan, folder)
    paths = []
    for rater, items in plan.groupby("rater"):
        path = folder / f"rater-{rater}.{kind}"
        if not path.exists():
            write_sheet(path, items)
        paths.append(path)
    return paths


def merge_ratings(folder: PathLike, returned: PathLike | Iterable[PathLike]) -> pd.DataFrame:
    """Add the sheets and form journals that raters have sent back. Repeating the call changes nothing.

    A file is known by what it holds, so it may have any name. It is copied into the folder, and left where it is. If
    one file is faulty, none is added. Merge files as they come in: that is how a later sheet is told from an earlier.

    Args:
        folder: The folder that `export_sheets` wrote.
        returned: A file, a folder, or a list of either. A folder is searched with its subfolders, and a warning lists
            the files in it that hold no ratings.

    Returns:
        A row for each `file`: its `rater`, the scores and labels in it as `answers`, and whether it is `new`.

    Raises:
        InputError: An answer is invalid, a file belongs to another plan, or it cannot be told whose it is.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> pairs = pd.DataFrame({"premise": "It snows.", "hypothesis": ["It is cold.", "It is late.", "It is hot."]})
        >>> pairs["label"] = ["entailment", "neutral", "contradiction"]
        >>> plan = nli.assign_raters(nli.sample_sets(pairs, pairs, sets=1, fold="dev"), raters=2, per_set=2)
        >>> first, second = nli.export_sheets(plan, "ratings")
        >>> pd.read_csv(second).assign(score=4).to_csv("mine, final.csv", index=False)  # the rater's part
        >>> nli.merge_ratings("ratings", "mine, final.csv")
                      file  rater  answers   new
        0  mine, final.csv      2        4  True
    """
    check_type(returned, os.PathLike | Iterable, "returned", "a path, or a list of paths")
    paths = []
    for path in map(as_path, [returned] if isinstance(returned, str | os.PathLike) else returned):
        paths += find_returned_files(as_path(folder), path) if path.is_dir() else [path]
    return pd.DataFrame(keep_returned_files(as_path(folder), paths), columns=["file", "rater", "answers", "new"])


def read_ratings(folder: PathLike) -> pd.DataFrame:
    """Read the answers that the raters have given so far, in their sheets or in the rating form.

    Of two answers to one question, the later one counts. `rating_changes` lists them. If it cannot be told which is
    later, that one answer is missing until the rater gives it again, and there is a warning.

    Args:
        folder: The folder that `export_sheets` wrote.

    Returns:
        The plan with each rater's `score`, from 1 to 5, and `label`. Both are missing until they are given. The
        table's `attrs["dropped"]` counts the title rows and empty rows of the sheets.

    Raises:
        InputError: An answer is invalid, a row is not its rater's, or it cannot be told whose a sheet is.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> pairs = pd.DataFrame({"premise": "It snows.", "hypothesis": ["It is cold.", "It is late.", "It is hot."]})
        >>> pairs["label"] = ["entailment", "neutral", "contradiction"]
        >>> plan = nli.assign_raters(nli.sample_sets(pairs, pairs, sets=1, fold="dev"), raters=1, per_set=1)
        >>> [sheet] = nli.export_sheets(plan, "ratings")
        >>> pd.read_csv(sheet).assign(score=[5, 4, 4, None]).to_csv(sheet, index=False)  # the rater's part
        >>> nli.read_ratings("ratings").score.tolist()
        [5.0, 4.0, 4.0, nan]
    """
    folder = as_path(folder)
    plan = read_plan(folder)
    dropped: Counter[str] = Counter()
    histories = read_histories(folder, plan, dropped)

    columns: dict[str, list[object]] = {part: [] for part in PARTS}
    open_questions = 0
    for rater, item in zip(plan.rater, plan["item"], strict=True):
        for part in PARTS:
            values = standing_values(histories[rater].get((item, part), []))
            columns[part].append(values[0] if len(values) == 1 else None)
            open_questions += len(values) > 1
    if open_questions:
        warn(
            f"{open_questions} scores or labels have two answers, of which neither is known to be later. They are left "
            "out until they are given again in the rating form. nli.rating_changes lists them."
        )
    ratings = plan.assign(
        score=pd.Series(columns["score"], dtype=float), label=pd.Series(columns["label"], dtype=object)
    )
    ratings.attrs["dropped"] = dict(dropped)
    return ratings


def rating_changes(folder: PathLike) -> pd.DataFrame:
    """List the answers that raters have corrected, and those about which they must be asked.

    Args:
        folder: The folder that `export_sheets` wrote.

    Returns:
        A row for each `answer` that does not count, with its `rater`, `item`, `part` (score or label) and `source`,
        which is a sheet's name or the form. With the `status` "corrected", `counts` is the answer that took its place.
        With "ask the rater", two answers differ and neither is known to be later. The rating form shows both, and a
        click there settles it.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> pairs = pd.DataFrame({"premise": "It snows.", "hypothesis": ["It is cold.", "It is late.", "It is hot."]})
        >>> pairs["label"] = ["entailment", "neutral", "contradiction"]
        >>> plan = nli.assign_raters(nli.sample_sets(pairs, pairs, sets=1, fold="dev"), raters=1, per_set=1)
        >>> [sheet] = nli.export_sheets(plan, "ratings")
        >>> for name, scores in {"monday.csv": [5, 4, 4, 3], "friday.csv": [5, 4, 4, 2]}.items():
        ...     pd.read_csv(sheet).assign(score=scores).to_csv(name, index=False)
        ...     files = nli.merge_ratings("ratings", name)
        >>> nli.rating_changes("ratings")[["part", "answer", "source", "counts", "status"]]
            part answer      source counts     status
        0  score      3  monday.csv      2  corrected
    """
    folder = as_path(folder)
    rows = []
    for rater, history in read_histories(folder, read_plan(folder), Counter()).items():
        for (item, part), answers in history.items():
            rows += [(rater, item, part, *change) for change in _changes(answers)]
    columns = ["rater", "item", "part", "answer", "source", "counts", "status"]
    return pd.DataFrame(rows, columns=columns, dtype=object).astype({"rater": int})


def _changes(answers: list[Answer]) -> list[tuple[object, ...]]:
    """(answer, source, what counts, status) for each of one question's answers that does not count."""
    standing = standing_answers(answers)
    values = standing_values(answers)
    counting = values[0] if len(values) == 1 else None
    changes = []
    for answer in answers:
        if answer.value != counting:
            changes.append((answer.value, answer.source, counting, _TO_ASK if answer in standing else _CORRECTED))
    return list(dict.fromkeys(changes))
