"""How store-0.1.0.zip was made. Never make it again: when a format changes, add a new one beside it."""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd

from polyprobe import __version__, data, nli, nmt, studies
from polyprobe.data.nli_pairs import LABELS
from polyprobe.data.treebank import as_conllu
from polyprobe.drawing.rating import RatingForm
from polyprobe.nli.backends.amazon import Amazon
from polyprobe.training import checkpoint

SENTENCE = "The cat sees the dog"
NOUNS = {"cat": "Katze", "cow": "Kuh", "dog": "Hündin", "goat": "Ziege", "owl": "Eule", "duck": "Ente"}
OWN = pd.DataFrame(
    [
        (f"The {a} eats", f"The {a} {verb}", label)
        for a in NOUNS
        for verb, label in zip(("feeds", "sings", "fasts"), LABELS, strict=True)
    ],
    columns=["premise", "hypothesis", "label"],
)
PROFILE = """extends: paper
data: catalog.yaml
corpus: {dev: 3, test: 3, merges: 30}
scenarios: {languages: [de]}
transformer:
  model: {encoder_layers: 1, decoder_layers: 1, width: 8, heads: 2, feed_forward: 8}
  training: &short {updates: 40, evaluations: 2, accumulate: 1, learning_rate: 0.03}
bridge: {heads: [2], model: {encoder_layers: 1, decoder_layers: 1, width: 8, bridge_hidden: 4}, training: *short}
probing: {tasks: [Length], sizes: {min_train: 2, min_test: 2}, classifier: {hidden: [0], max_epochs: 4}}
structural: {probe: {rank: 2, max_epochs: 1}}
nli:
  models: [{name: tiny, source: "tiny:target"}]
  training: {evaluations: 1}
  morphology:
    pretraining: {shards: 1, vocabulary: 60, layers: 1, width: 4, heads: 1, training: {evaluations: 1}}
"""
CATALOG = """root: data
parallel: {name: Own, corpora: [{en: own.en, de: own.de}]}
probing: [{name: Own, files: {Length: task.txt}}]
dependency_treebank: {name: Own, train: own.conllu, dev: own.conllu, test: own.conllu}
nli: [{name: Own, translated: {dev: pairs.jsonl}}]
pretraining_text: {name: Own, files: [own.en]}
"""


def fixture_study(folder, *changes):
    return studies.load(folder / "profile.yaml", None, changes, folder / "store")


def tables(study):
    return {
        "bleu": studies.translation_scores(study),
        "probing": studies.probing_scores(study),
        "structure": studies.structural_scores(study),
        "nli": studies.pretrained_encoders(study).predictions,
    }


def write_inputs(folder):
    english = [f"The {a} sees the {b}" for a in NOUNS for b in NOUNS]
    splits = ["tr", "tr", "va", "te"]
    files = {
        "profile.yaml": PROFILE,
        "catalog.yaml": CATALOG,
        "data/own.en": "\n".join(english),
        "data/own.de": "\n".join(f"Die {a} sieht die {b}" for a in NOUNS.values() for b in NOUNS.values()),
        "data/task.txt": "\n".join(
            f"{splits[n % 4]}\t{n // 18}\t{s}{' now' * (n // 18)}" for n, s in enumerate(english)
        ),
        "data/own.conllu": "".join(map(as_conllu, data.examples()[:3])),
    }
    data.write_nli(OWN, folder / "data/pairs.jsonl")
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")


def write_user_data(folder):
    shouting = SimpleNamespace(translate_text=lambda Text, **_: {"TranslatedText": Text.upper()})
    translated = nli.translate(OWN, Amazon("tr", 15.0, 1, shouting), max_cost=1)
    _, sheet = nli.export_sheets(nli.assign_raters(nli.sample_sets(OWN, translated, 1, "dev"), 2, 2), folder)
    RatingForm(folder, 1).score.value = 5
    sheet.write_bytes(sheet.read_bytes().replace(b",,\r\n", b",2,\r\n", 1))


def make(folder):
    os.environ["POLYPROBE_USER_DATA"] = str(folder / "user-data")
    write_inputs(folder)
    write_user_data(folder / "user-data/ratings/mine")
    study, save = fixture_study(folder), checkpoint.save
    expected = {
        name: table.to_json(orient="table", index=False, double_precision=15) for name, table in tables(study).items()
    }
    translator = nmt.Translator.load(studies.trained_models(study).folder[0])
    expected["translation"] = translator.translate([SENTENCE], "de")

    def save_and_stop(path, model, optimizer, progress):
        progress.history[0]["seconds"], expected["checkpoint"] = 1234, progress.history[0]["dev_loss"]
        save(path, model, optimizer, progress)
        raise KeyboardInterrupt

    with patch.object(checkpoint, "save", save_and_stop), suppress(KeyboardInterrupt):
        studies.trained_models(fixture_study(folder, "seeds=[2]"), "Transformer")
    (folder / "expected.json").write_text(json.dumps(expected))
    shutil.rmtree(folder / "store/.studies")  # it holds this machine's paths


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
        shutil.make_archive(Path(__file__).with_name(f"store-{__version__}"), "zip", scratch)
