"""A script, run with a small file system of its own at FOLDER: python full_disk.py FOLDER PREPARED_STORE."""

import shutil
import sys
from pathlib import Path

import pandas as pd
from harness import assert_same_files, study_on

from polyprobe import InputError, nli, studies
from polyprobe.data.nli_pairs import LABELS
from polyprobe.drawing.rating import RatingForm

PAGE = 4096


def fill(disk, leaving):
    (disk / "ballast").write_bytes(bytes(max(0, shutil.disk_usage(disk).free - leaving)))


def main(disk, prepared):
    study = study_on(store := shutil.copytree(prepared, disk / "store"), "transformer.training.updates=12")
    before, scores = shutil.disk_usage(disk).used, studies.translation_scores(study, "Transformer")
    [model], needed = store.glob("translator/*"), shutil.disk_usage(disk).used - before
    expected = shutil.copytree(model, disk / "expected")
    # Training needs several times the room of its result, for the checkpoint and its successor.
    for room in (0, PAGE, 2 * PAGE, needed // 2, needed, 2 * needed):
        for step in ("translator", "translations"):
            shutil.rmtree(store / step)
        fill(disk, room)
        try:
            studies.translation_scores(study, "Transformer")
        except InputError as error:
            print(error)
        (disk / "ballast").unlink()
        assert studies.translation_scores(study, "Transformer").equals(scores)
        assert_same_files(model, expected)

    pairs = pd.DataFrame({"premise": "a", "hypothesis": LABELS, "label": LABELS})
    nli.export_sheets(nli.assign_raters(nli.sample_sets(pairs, pairs, 1, "dev"), 1, 1), disk / "ratings")
    form = RatingForm(disk / "ratings", 1)
    fill(disk, 0)
    form.score.value = 3
    print(form.status.value)
    (disk / "ballast").unlink()
    form.score.value = 4
    assert nli.read_ratings(disk / "ratings").score.dropna().tolist() == [4]


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
