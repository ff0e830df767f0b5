import csv
import json

import numpy as np
import pandas as pd
import pytest

from polyprobe import InputError, data, nli, studies
from polyprobe.data.nli_pairs import LABELS
from polyprobe.drawing.rating import RatingForm


def pairs(count, mark=""):
    rows = [
        (f"{mark}premise {n}", f"{mark}hypothesis {n}{k}", label)
        for n in range(count)
        for k, label in enumerate(LABELS)
    ]
    return pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])


@pytest.fixture
def folder(tmp_path):
    nli.export_sheets(nli.assign_raters(nli.sample_sets(pairs(2), pairs(2, "=<b>ş "), 2, "dev"), 3, 3), tmp_path)
    return tmp_path


def sheet(folder, rater):
    return list(csv.reader((folder / f"rater-{rater}.csv").read_text("utf-8-sig").splitlines()))


def save(folder, rater, rows, delimiter=",", encoding="utf-8"):
    with (folder / f"rater-{rater}.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)


def test_a_set_is_a_premise_with_all_three_labels():
    items = nli.sample_sets(pairs(5)[1:], pairs(5, "tr ")[1:], 10, "dev")
    assert (items["set"].nunique(), items["item"].nunique()) == (4, 16)
    assert all(
        sorted(rows.gold[1:]) == sorted(LABELS) and pd.isna(rows.gold.iloc[0]) for _, rows in items.groupby("set")
    )
    assert ("tr " + items.premise_en == items.premise).all()


@pytest.mark.parametrize(("raters", "per_set", "spread"), [(10, 5, 3), (20, 5, 4)])
def test_loads_are_equal_and_overlaps_balanced(raters, per_set, spread):
    plan = nli.assign_raters(pd.DataFrame({"set": range(500)}), raters, per_set)
    table = pd.crosstab(plan["set"], plan.rater).to_numpy()
    shared = table.T @ table
    assert (set(table.sum(1)), set(shared.diagonal())) == ({per_set}, {500 * per_set // raters})
    assert np.ptp(shared[np.triu_indices(raters, 1)]) <= spread  # a random design gives about 30


def test_sheets_hide_the_labels_and_keep_text_as_text(folder):
    rows = sheet(folder, 1)
    assert not any(label in cell for row in rows for cell in row[:-1] for label in LABELS)
    assert rows[1][2].startswith("'=<b>ş premise")
    assert nli.read_ratings(folder).premise.str.startswith("=<b>ş premise").all()


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8"), (";", "utf-8-sig"), ("\t", "utf-16")])
def test_sheets_come_back_as_spreadsheets_save_them(folder, delimiter, encoding):
    header, first, second, *rest = sheet(folder, 2)
    save(
        folder,
        2,
        [header, *rest, [*second[:5], "4,0", " Broken"], [*first[:5], "5", ""], [""] * 9],
        delimiter,
        encoding,
    )
    nli.export_sheets(nli.read_ratings(folder).drop(columns=["score", "label"]), folder)
    given = nli.read_ratings(folder).dropna(subset="score")
    assert given[["rater", "item", "score", "label"]].values.tolist() == [
        [2, first[0], 5, None],
        [2, second[0], 4, "broken"],
    ]


@pytest.mark.parametrize(
    ("row", "cells", "message"),
    [
        (2, {5: "6"}, "line 3: the score is '6'"),
        (2, {6: "nuetral"}, "line 3: .*Did you mean 'neutral'"),
        (1, {6: "neutral"}, "line 2: a label on a row with no hypothesis"),
        (2, {0: "i123"}, "line 3: the item 'i123' is not this rater's"),
    ],
)
def test_faults_in_a_sheet(folder, row, cells, message):
    rows = sheet(folder, 1)
    rows[row] = [cells.get(at, cell) for at, cell in enumerate(rows[row])]
    save(folder, 1, rows)
    with pytest.raises(InputError, match=f"rater-1.csv, {message}"):
        nli.read_ratings(folder)


def test_nothing_is_passed_over_or_overwritten(folder):
    with pytest.raises(InputError, match="another plan"):
        nli.export_sheets(nli.assign_raters(nli.sample_sets(pairs(3), pairs(3), 3, "dev"), 3, 3), folder)
    (folder / "Copy of rater-1.csv").touch()
    with pytest.raises(InputError, match=r"Copy of rater-1\.csv: the file is empty"):
        nli.read_ratings(folder)


def test_the_widget_saves_each_answer_at_once_and_resumes(folder):
    form = RatingForm(folder, 1)
    assert "&lt;b&gt;ş" in form.text.value
    form.score.value = 3
    assert nli.read_ratings(folder).score.dropna().tolist() == [3]
    form.next.click()
    assert (form.score.value, nli.read_ratings(folder).score.count()) == (None, 1)
    form.score.value, form.label.value = 1, "neutral"
    form.score.value = 2
    resumed = RatingForm(folder, 1)
    assert "item 3 of 8; 2 answered" in resumed.status.value
    resumed.back.click()
    assert (resumed.score.value, resumed.label.value) == (2, "neutral")
    rows = sheet(folder, 1)
    rows[2][5] = "5"
    save(folder, 1, rows)
    with pytest.warns(UserWarning, match="1 scores or labels have two answers"):
        assert nli.read_ratings(folder).score.dropna().tolist() == [3]


def votes(*items, fold="dev"):
    names = {name[0]: name for name in (*LABELS, "broken")} | {"-": None}
    rows = [
        (fold, f"{fold}{n}", rater, "entailment", names[vote], 5)
        for n, item in enumerate(items)
        for rater, vote in enumerate(item)
    ]
    return pd.DataFrame(rows, columns=["fold", "item", "rater", "gold", "label", "score"])


def test_a_majority_needs_three_of_five_and_every_vote():
    majorities = nli.majority_labels(votes("eeenc", "eencb", "eennc", "nnnee", "bbbee", "eee--"))
    assert majorities.majority.tolist() == ["entailment", "broken", "broken", "neutral", "broken"]


@pytest.mark.slow
def test_table_3_from_the_counts_that_the_paper_implies():
    counts = [(450, 444, 2084), (150, 143, 679), (150, 141, 659), (450, 433, 2024), (150, 143, 664), (150, 147, 694)]
    published, folds = studies.published(3), []
    for fold, (size, consistent, right) in zip(published.fold, counts, strict=False):
        spread = [len(part) for part in np.array_split(range(right), consistent)] + [0] * (size - consistent)
        folds.append(votes(*("e" * n + "b" * (5 - n) for n in spread), fold=fold))
    columns = ["fold", "annotation_level", "majority_level"]
    assert nli.quality_table(pd.concat(folds))[columns].round(2).values.tolist() == published[columns].values.tolist()


def test_released_annotations(write):
    pair = {"sentence1": "a", "sentence2": "b", "gold_label": "neutral"}
    notes = {
        "annotator_ids": [1, 4, 9],
        "annotator_labels": ["neutral", "broken", "neutral"],
        "translation_scores": [5, 1, 3],
    }
    path = write(
        "a.jsonl",
        "\n".join(
            map(json.dumps, [pair, pair | {"translation_annotations": notes}, pair | {"translation_annotations": {}}])
        ),
    )
    table = nli.quality_table(nli.released_ratings(data.read_nli(path), "dev"))
    assert table.iloc[0].tolist() == ["dev", 3, 2, pytest.approx(200 / 3), 100, 3, 3, 1]
