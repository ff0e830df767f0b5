"""Raters who work on their own machines, and change their minds. Their answers are generated."""

import json
import shutil
import subprocess
from collections import Counter
from statistics import mean, stdev

import krippendorff
import numpy as np
import openpyxl
import pandas as pd
import pytest

from polyprobe import InputError, nli
from polyprobe.data.nli_pairs import LABELS
from polyprobe.drawing.rating import RatingForm

CHOICES = [*LABELS, "broken"]


def make_plan(sets, raters):
    rows = [(f"=premise {n}", f"hypothesis {n}{k}", label) for n in range(sets) for k, label in enumerate(LABELS)]
    pairs = pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])
    return nli.assign_raters(nli.sample_sets(pairs, pairs, sets, "dev"), raters, raters)


@pytest.fixture
def folder(tmp_path):
    nli.export_sheets(make_plan(sets=1, raters=2), tmp_path / "study")
    return tmp_path / "study"


def fill_in(sheet, path, scores):
    """Write a copy of the sheet with these scores in its first rows."""
    table = pd.read_csv(sheet)
    table["score"] = pd.Series(scores, dtype=object)
    table.to_csv(path, index=False)
    return path


def scores_of(folder, rater=1):
    return nli.read_ratings(folder).query("rater == @rater").score.dropna().tolist()


def test_a_correction_in_the_form_outlives_a_sheet_that_still_has_the_old_answer(folder):
    sheet = folder / "rater-1.csv"
    fill_in(sheet, sheet, [2])
    form = RatingForm(folder, 1)
    form.back.click()
    assert form.score.value == 2
    form.score.value = 4
    fill_in(sheet, sheet, [2, 5])
    assert scores_of(folder) == [4, 5]
    [change] = nli.rating_changes(folder).itertuples()
    assert (change.answer, change.source, change.counts, change.status) == (2, "rater-1.csv", 4, "corrected")


def test_a_later_sheet_corrects_an_earlier_one_and_the_form(folder, tmp_path):
    first = fill_in(folder / "rater-1.csv", tmp_path / "rater-1 (1).csv", [2, 2])
    RatingForm(folder, 1).score.value = 2
    nli.merge_ratings(folder, first)
    nli.merge_ratings(folder, fill_in(first, tmp_path / "final.csv", [3, 1]))
    assert scores_of(folder) == [3, 1]
    assert nli.merge_ratings(folder, first).new.tolist() == [False]  # and so it undoes nothing
    assert scores_of(folder) == [3, 1]


@pytest.mark.parametrize("case", ["two sheets at once", "a form of version 0.1.0"])
def test_an_answer_of_unknown_order_is_asked_about_alone(case, folder, tmp_path):
    sheet = folder / "rater-1.csv"
    if case == "two sheets at once":
        nli.merge_ratings(folder, [fill_in(sheet, tmp_path / f"{score}.csv", [score, 5]) for score in (2, 3)])
    else:
        fill_in(sheet, sheet, [2, 5])
        records = [{"format": 1, "rater": 1}, {"item": pd.read_csv(sheet)["item"][0], "score": 3, "label": None}]
        (folder / "rater-1.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    with pytest.warns(UserWarning, match="1 scores or labels have two answers"):
        assert scores_of(folder) == [5]
    assert sorted(nli.rating_changes(folder).query("status == 'ask the rater'").answer) == [2, 3]

    form = RatingForm(folder, 1)
    assert "Which do you mean?" in form.text.value
    form.score.value = 2
    assert scores_of(folder) == [2, 5]


@pytest.mark.parametrize("names", ["aaa", "abc"])
def test_a_rater_who_changes_an_answer_back_ends_with_it(names, folder, tmp_path):
    for name, score in zip(names, [4, 2, 4], strict=True):
        nli.merge_ratings(folder, fill_in(folder / "rater-1.csv", tmp_path / f"{name}.csv", [score]))
    assert scores_of(folder) == [4]
    assert not nli.merge_ratings(folder, tmp_path.glob("?.csv")).new.any()


def test_a_downloads_folder_is_searched_and_its_other_files_are_listed(folder, tmp_path):
    downloads = tmp_path / "downloads"
    (downloads / "mail" / "monday").mkdir(parents=True)
    sheet = fill_in(folder / "rater-1.csv", downloads / "mail/monday/rater_12_05.csv", [3])
    pd.read_csv(sheet).to_csv(sheet, na_rep="NA")  # as R writes it, with row names
    (downloads / "bill.csv").write_text("item,score\nlamp,9\n")
    (downloads / "corpus.jsonl").write_text('{"text": "It snows."}\n')
    (downloads / "mail" / "photo.png").write_bytes(bytes(range(256)))
    with pytest.warns(UserWarning, match="no ratings of this plan: bill.csv, corpus.jsonl, mail/photo.png.$"):
        merged = nli.merge_ratings(folder, downloads)
    assert merged.to_numpy().tolist() == [["rater_12_05.csv", 1, 1, True]]
    assert scores_of(folder) == [3]
    status = nli.quality_table(nli.read_ratings(folder)).status.iloc[-1]
    assert status.startswith("provisional; sd waits for two scores; annotation level waits for a label")


def test_a_later_sheet_settles_two_that_disagree_and_other_files_are_left_alone(folder, tmp_path):
    sheet = folder / "rater-1.csv"
    nli.merge_ratings(folder, [fill_in(sheet, tmp_path / f"{score}.csv", [score]) for score in (3, 4)])
    nli.merge_ratings(folder, fill_in(sheet, tmp_path / "rater_2026-03-01.csv", [4]))
    (folder / "raters.txt").write_text("Send the sheets on Monday.")
    (folder / "rater-1.ipynb").write_text('{"cells": []}')
    assert scores_of(folder) == [4]


def test_the_form_does_not_show_texts_that_have_lost_letters(folder, tmp_path):
    table = pd.read_csv(folder / "rater-1.csv").assign(premise="Kar yağıyor.").drop(columns="instructions")
    table.to_csv(tmp_path / "rater-1.csv", index=False, encoding="cp1254")
    with pytest.raises(InputError, match="UTF-8"):
        RatingForm(tmp_path, 1)


def test_a_file_whose_rater_is_in_doubt_is_refused_and_nothing_is_merged(folder, tmp_path):
    good = fill_in(folder / "rater-2.csv", tmp_path / "good.csv", [5])
    with pytest.raises(InputError, match="its name says rater 2, but its column `rater` says 1"):
        nli.merge_ratings(folder, [good, fill_in(folder / "rater-1.csv", tmp_path / "rater-2.csv", [1])])
    pd.read_csv(good).iloc[:, :7].to_csv(tmp_path / "old.csv", index=False)  # as version 0.1.0 exported it
    with pytest.raises(InputError, match=r"any of the raters \[1, 2\]. Name it rater-N"):
        nli.merge_ratings(folder, [good, tmp_path / "old.csv"])
    assert nli.read_ratings(folder).score.isna().all()
    shutil.copy(good, folder)
    with pytest.warns(UserWarning, match=r"good\.csv is not read"):
        nli.read_ratings(folder)


def test_with_one_raters_scores_each_missing_figure_says_what_it_waits_for(folder):
    fill_in(folder / "rater-1.csv", folder / "Rater 1 final.csv", [5, 4, 4, 3])
    ratings = nli.read_ratings(folder)
    waits_for = nli.missing_figures(ratings).set_index("figure").waits_for
    assert set(waits_for.index) == {"annotation_level", "majority_level", *nli.agreement(ratings)}
    assert waits_for["ICC(1,1)"] == "two items that each have a score from two raters"
    assert nli.rating_progress(ratings).to_numpy().tolist() == [[1, 4, 0, 3], [2, 4, 4, 3]]


def test_the_form_and_both_kinds_of_sheet_carry_the_instructions(folder):
    [workbook, _] = nli.export_sheets(make_plan(sets=1, raters=2), folder, "xlsx")
    form = RatingForm(folder, 1).box.children[-1].children[-2].value
    for text in (form, " ".join(pd.read_excel(workbook).instructions), (folder / "rater-1.csv").read_text("utf-8")):
        assert all(f"{answer}: " in text for answer in [1, 2, 3, 4, 5, *CHOICES])


def saved_by_libreoffice(path, kind):
    profile = f"-env:UserInstallation={(path.parent / '.profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", path.parent / "saved", path]
    subprocess.run(command, check=True, capture_output=True)
    return path.parent / "saved" / f"{path.stem}.{kind}"


@pytest.mark.parametrize("spreadsheet", ["openpyxl", pytest.param("LibreOffice", marks=pytest.mark.slow)])
def test_a_collection_by_five_raters_gives_the_figures_that_are_worked_out_here(spreadsheet, tmp_path):
    if spreadsheet == "LibreOffice" and not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    plan = make_plan(sets=6, raters=5)
    folder = tmp_path / "study"
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    sheets = nli.export_sheets(plan, folder)
    workbooks = nli.export_sheets(plan, folder, "xlsx")
    rng = np.random.default_rng(0)
    gold = plan.dropna(subset="gold").set_index("item").gold.to_dict()
    quality = {item: rng.integers(2, 5) for item in plan["item"].unique()}
    scores = {}
    labels = {}
    for rater, item in zip(plan.rater, plan["item"], strict=True):
        scores[rater, item] = int(quality[item] + rng.integers(-1, 2))
        if item in gold:
            labels[rater, item] = gold[item] if rng.random() < 0.6 else str(rng.choice(CHOICES))

    def items_of(rater):
        return plan["item"][plan.rater == rater].tolist()

    def write_csv(rater, name, **options):
        table = pd.read_csv(sheets[rater - 1])
        table["score"] = [scores.get((rater, item)) for item in table["item"]]
        table["label"] = [labels.get((rater, item)) for item in table["item"]]
        table.to_csv(inbox / name, index=False, **options)

    # Rater 1 has only a sheet and the form, at home.
    home = tmp_path / "home"
    home.mkdir()
    shutil.copy(sheets[0], home)
    form = RatingForm(home, 1)
    assert "<b>=premise" in form.text.value
    for item in items_of(1):
        form.score.value = scores[1, item]
        form.label.value = labels.get((1, item))
        form.next.click()
    shutil.copy(home / "rater-1.jsonl", inbox / "my answers.txt")
    # Rater 2 renames a CSV file, and rater 5 stops after ten items.
    write_csv(2, "rater-2 (1).csv", sep=";")
    for item in items_of(5)[10:]:
        del scores[5, item]
        labels.pop((5, item), None)
    write_csv(5, "so far.csv")
    # Raters 3 and 4 fill in workbooks.
    for rater, kind in ((3, "xlsx"), (4, "csv")):
        book = openpyxl.load_workbook(workbooks[rater - 1])
        for row in book.active.iter_rows(min_row=2):
            row[5].value = scores[rater, row[0].value]
            row[6].value = labels.get((rater, row[0].value))
        path = tmp_path / f"Rater {rater} final.xlsx"
        book.save(path)
        shutil.copy(saved_by_libreoffice(path, kind) if spreadsheet == "LibreOffice" else path, inbox)

    assert sorted(nli.merge_ratings(folder, inbox).rater) == [1, 2, 3, 4, 5]
    # Rater 2 corrects the first score in the form.
    corrected = (2, items_of(2)[0])
    scores[corrected] = scores[corrected] % 5 + 1
    RatingForm(folder, 2).score.value = scores[corrected]
    assert not nli.merge_ratings(folder, inbox).new.any()

    ratings = nli.read_ratings(folder)
    votes = {item: [labels[key] for key in labels if key[1] == item] for item in gold}
    complete = {item: Counter(given) for item, given in votes.items() if len(given) == 5}
    expected = [
        mean(scores.values()),
        stdev(scores.values()),
        100 * mean(label == gold[item] for (_, item), label in labels.items()),
        100 * mean(counts[gold[item]] >= 3 for item, counts in complete.items()),
        len(scores),
        len(labels),
        len(complete),
    ]
    assert nli.quality_table(ratings).iloc[-1].tolist()[1:8] == pytest.approx(expected)

    def by_rater(values):
        return [[values.get((rater, item), np.nan) for item in quality] for rater in range(1, 6)]

    label_numbers = {key: CHOICES.index(label) for key, label in labels.items()}
    agreement = nli.agreement(ratings)
    assert agreement["alpha, scores"] == pytest.approx(
        krippendorff.alpha(by_rater(scores), level_of_measurement="ordinal")
    )
    assert agreement["alpha, labels"] == pytest.approx(
        krippendorff.alpha(by_rater(label_numbers), level_of_measurement="nominal")
    )
    assert nli.rating_changes(folder)[["rater", "item", "counts"]].to_numpy().tolist() == [
        [*corrected, scores[corrected]]
    ]
    assert nli.rating_progress(ratings).scores_left.tolist() == [0, 0, 0, 0, 14]
