"""A translator from a table, with no study."""

import itertools
import json

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from polyprobe import InputError, behaviour, encoders, nmt
from polyprobe.training import checkpoint

WORDS = {
    "de": ["Hund", "Katze", "Haus", "Baum", "Öl", "Weg"],
    "fr": ["chien", "chat", "maison", "arbre", "huile", "route"],
    "zh": list("狗猫房树油路"),
}
PAIRS = pd.DataFrame(
    [
        {code: ("" if code == "zh" else " ").join(words[number] for number in numbers) for code, words in WORDS.items()}
        for numbers in itertools.permutations(range(6), 3)
    ]
)
TINY = {"model": {"encoder_layers": 1, "width": 32, "feed_forward": 64, "dropout": 0.0}, "precision": "float32"}


def test_it_learns_from_any_source_and_can_be_probed(tmp_path):
    unseen = PAIRS[::25]
    folder = nmt.train(
        PAIRS.drop(unseen.index),
        "de",
        ["fr", "zh"],
        tmp_path,
        updates=400,
        batch_tokens=300,
        learning_rate=5e-3,
        muon_rate=None,
        **TINY,
    )
    translator = nmt.Translator.load(folder)
    for language in ("fr", "zh"):
        translations = translator.translate(list(unseen.de), language)
        assert [text.lower() for text in translations] == list(unseen[language])
    encoder = encoders.load(folder)
    assert encoder.encode([["Öl", "Hund"]])[0].tokens == ["▁Öl", "▁Hund"]
    assert encoders.untrained(encoder).encode([["Öl"]])[0].tokens == ["▁Öl"]
    pair = pd.DataFrame({"source": ["Öl Weg Baum"], "good": ["huile route arbre"], "bad": ["huile route chat"]})
    assert behaviour.minimal_pairs(encoder, pair.assign(language="fr")).correct.all()
    assert json.loads((folder / "translator.json").read_text())["format"] == 2


def test_a_stopped_run_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    nmt.train(PAIRS, "de", "fr", tmp_path / "whole", updates=4, evaluations=2, **TINY)
    saves = []
    save = checkpoint.save

    def stop_after_the_first(*arguments):
        saves.append(save(*arguments))
        if len(saves) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "save", stop_after_the_first)
    with pytest.raises(KeyboardInterrupt):
        nmt.train(PAIRS, "de", "fr", tmp_path / "broken", updates=4, evaluations=2, **TINY)
    nmt.train(PAIRS, "de", "fr", tmp_path / "broken", updates=4, evaluations=2, **TINY)
    assert len(saves) == 2
    torch.testing.assert_close(*(load_file(tmp_path / name / "weights.safetensors") for name in ("whole", "broken")))
    assert list((tmp_path / "broken").glob(".*")) == []


def test_it_counts_what_it_leaves_out_and_keeps_a_line_that_lacks_one_target(tmp_path):
    odd = [("", "chat", "猫"), ("Hund", None, ""), ("Weg " * 300, "route", "路"), ("Baum", "", "树")]
    pairs = pd.concat([PAIRS, pd.DataFrame(odd, columns=PAIRS.columns)])
    message = "124 lines of `pairs`.*: 2 with no source or no target; 1 with .* 1,000 characters; 10 with a sentence of"
    with pytest.warns(UserWarning, match=message):
        nmt.train(pairs, "de", ["fr", "zh"], tmp_path, dev=PAIRS[:10], updates=1, **TINY)
    assert json.loads((tmp_path / "training.json").read_text())["train"]["lines"] == 111


@pytest.mark.parametrize(
    ("pairs", "targets", "options", "message"),
    [
        (PAIRS, ["it"], {}, "no column 'it'"),
        (PAIRS, ["de"], {}, "not the source"),
        (PAIRS[:3], ["fr"], {}, "no line to choose the weights by"),
        (PAIRS.assign(zh=""), ["fr", "zh"], {}, "No line with 'zh'"),
        (PAIRS, ["fr"], {"epoch": 1}, "Did you mean 'epochs'"),
    ],
)
def test_faults_are_refused_before_training(tmp_path, pairs, targets, options, message):
    with pytest.raises(InputError, match=message):
        nmt.train(pairs, "de", targets, tmp_path, **options)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "text.json").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        nmt.train(PAIRS, "de", "fr", tmp_path)
