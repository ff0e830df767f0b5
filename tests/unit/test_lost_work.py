"""No call destroys a user's files, leaves a model half-written, or goes on from something that has changed."""

import hashlib
import json
import shutil
from pathlib import Path
from unittest import mock

import hub_models
import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import save_file
from test_nli_classifying import PAIRS

from polyprobe import InputError, data, encoders, nli, probes
from polyprobe.nli import finetuning

RECIPE = {"updates": 4, "evaluations": 2, "batch_size": 3}
TRAIN, DEV = PAIRS[:6], PAIRS[6:]


class Killed(BaseException):
    pass


@pytest.fixture
def source(tmp_path, toy_text):
    torch.manual_seed(0)
    return hub_models.build("bert", tmp_path / "source", toy_text)[0]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_a_users_model_beside_their_training_data_is_not_replaced(source, tmp_path):
    own = shutil.copytree(source, tmp_path / "own")
    PAIRS.to_csv(own / "training.csv")
    before = files_in(own)
    with pytest.raises(InputError, match="holds other files"):
        nli.fine_tune(source, TRAIN, DEV, own, **RECIPE)
    assert files_in(own) == before


def test_our_own_model_is_replaced_and_notes_beside_it_stay(source, tmp_path):
    out = nli.fine_tune(source, TRAIN, DEV, tmp_path / "out", **RECIPE)
    (out / "notes.txt").write_text("mine")
    before = files_in(out)
    after = files_in(nli.fine_tune(source, TRAIN, DEV, out, seed=2, **RECIPE))
    assert after["notes.txt"] == b"mine"
    assert after["model.safetensors"] != before["model.safetensors"]


def test_a_folder_records_what_made_it(source, tmp_path):
    data.write_nli(TRAIN, tmp_path / "train.jsonl")
    out = nli.fine_tune(source, data.read_nli(tmp_path / "train.jsonl"), DEV, tmp_path / "out", seed=7, **RECIPE)
    record = json.loads((out / "fine-tuning.json").read_text())
    weights = hashlib.sha256((source / "model.safetensors").read_bytes()).hexdigest()
    assert (record["source"]["name"], record["source"]["sha256"]["model.safetensors"]) == (str(source), weights)
    assert (record["seed"], record["recipe"]["updates"], record["recipe"]["learning_rate"]) == (7, 4, 2e-5)
    assert (record["train"]["file"], record["train"]["pairs"], record["dev"]["pairs"]) == ("train.jsonl", 6, 3)


@pytest.mark.slow
def test_a_kill_at_any_point_of_saving_leaves_the_old_model_or_the_new(source, tmp_path, toy_text):
    other_source = hub_models.build("xlm-roberta", tmp_path / "other", toy_text)[0]
    old = nli.fine_tune(source, TRAIN, DEV, tmp_path / "old", **RECIPE)
    new = nli.fine_tune(other_source, TRAIN, DEV, tmp_path / "new", **RECIPE)
    confidences = [nli.predict(folder, PAIRS).confidence.tolist() for folder in (old, new)]

    # A kill leaves the folder as it is at that moment. So a copy is taken at each write of a tokenizer, and each move.
    out = shutil.copytree(old, tmp_path / "out")
    moments = []

    def copying_first(function):
        def wrapped(*arguments, **options):
            moments.append(shutil.copytree(out, tmp_path / f"moment {len(moments)}"))
            return function(*arguments, **options)

        return wrapped

    from transformers import PreTrainedTokenizerBase as Tokenizer

    with (
        mock.patch.object(Tokenizer, "save_pretrained", copying_first(Tokenizer.save_pretrained)),
        mock.patch.object(Path, "replace", copying_first(Path.replace)),
    ):
        nli.fine_tune(other_source, TRAIN, DEV, out, **RECIPE)

    found = [nli.predict(moment, PAIRS).confidence.tolist() for moment in moments]
    assert {confidences.index(confidence) for confidence in found} == {0, 1}
    for moment in (moments[1], moments[-1]):
        again = nli.fine_tune(other_source, TRAIN, DEV, moment, **RECIPE)
        assert files_in(again)["model.safetensors"] == files_in(new)["model.safetensors"]


def test_a_stopped_run_starts_again_if_its_source_was_replaced(source, tmp_path, toy_text):
    evaluate = finetuning.PairClassification.evaluate
    calls = []

    def killed_at_the_second(self):
        calls.append(self)
        if len(calls) == 2:
            raise Killed
        return evaluate(self)

    with mock.patch.object(finetuning.PairClassification, "evaluate", killed_at_the_second), pytest.raises(Killed):
        nli.fine_tune(source, TRAIN, DEV, tmp_path / "out", **RECIPE)
    hub_models.build("bert", tmp_path / "source", toy_text)
    repeated, fresh = (nli.fine_tune(source, TRAIN, DEV, tmp_path / name, **RECIPE) for name in ("out", "fresh"))
    assert files_in(repeated)["model.safetensors"] == files_in(fresh)["model.safetensors"]


@pytest.mark.parametrize(
    ("train", "dev", "message"),
    [
        (TRAIN[TRAIN.label != "neutral"], DEV, "no pair labelled neutral"),
        (TRAIN, PAIRS[4:], "2 of the 5 pairs in `dev` are also in `train`"),
    ],
)
def test_data_that_would_mislead_gives_a_warning(train, dev, message, source, tmp_path):
    with pytest.warns(UserWarning, match=message):
        nli.fine_tune(source, train, dev, tmp_path / "out", **RECIPE)


@pytest.fixture
def saved_probe(source, tmp_path):
    rows = [(split, word, word, 0) for split in ("train", "dev") for word in "abcdeghiklnoprstw"]
    task = pd.DataFrame(rows, columns=["split", "label", "sentence", "index"])
    probes.word_probe(encoders.load(source), task).save(tmp_path / "probe")
    [path] = (tmp_path / "probe").iterdir()
    return path


def test_a_probe_with_zeroed_bytes_is_refused(saved_probe, source):
    saved_probe.write_bytes(saved_probe.read_bytes()[:-1000] + bytes(1000))
    with pytest.raises(InputError, match="damaged"):
        probes.load(saved_probe.parent, encoders.load(source))


def test_another_file_under_a_probes_name_is_refused(saved_probe, source):
    save_file({"weight": np.ones((2, 2), np.float32)}, saved_probe)
    with pytest.raises(InputError, match="no probe of polyprobe's"):
        probes.load(saved_probe.parent, encoders.load(source))


def test_a_probe_notices_another_tokenizer(saved_probe, source):
    tokenizer = json.loads((source / "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"]
    ids["a"], ids["b"] = ids["b"], ids["a"]
    (source / "tokenizer.json").write_text(json.dumps(tokenizer))
    with pytest.warns(UserWarning, match="another encoder.*tokenizer"):
        probes.load(saved_probe.parent, encoders.load(source))
