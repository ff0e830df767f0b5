"""How store-438636f.zip was made, by that release: a store, its export, and a saved probe of each kind."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
from make_fixture import fixture_study, write_inputs

from polyprobe import data, encoders, probes, studies
from polyprobe.cli import main

TREES = data.examples()


def scored_by_kind():
    splits = ["train"] * 6 + ["dev"] * 2 + ["test"] * 4
    sentences = pd.DataFrame({"split": splits, "label": ["a", "b"] * 6, "sentence": [" ".join(t.words) for t in TREES]})
    return {"word": data.word_task("upos", TREES[:6], TREES[6:8], TREES[8:]), "sentence": sentences, "tree": TREES[8:]}


def make(folder):
    os.environ["POLYPROBE_STORE"] = str(folder / "store")
    write_inputs(folder)
    study = fixture_study(folder)
    tables = {"bleu": studies.translation_scores(study), "structure": studies.structural_scores(study)}
    main(["store", "export", str(folder / "export.tar.xz"), "--profile", str(folder / "profile.yaml")])

    encoder = encoders.load(studies.trained_models(study, "Transformer").folder[0])
    scored = scored_by_kind()
    fitted = {
        "word": probes.word_probe(encoder, scored["word"]),
        "sentence": probes.sentence_probe(encoder, scored["sentence"], hidden=[3], max_epochs=4),
        "tree": probes.tree_probe(encoder, TREES[:6], TREES[6:8], rank=2, max_epochs=2),
    }
    for kind, probe in fitted.items():
        probe.save(folder / "probes" / kind)
        tables |= {f"{kind} answers": probe.predict(scored[kind]), f"{kind} scores": probe.score(scored[kind])}
    expected = {name: table.to_json(orient="table", index=False, double_precision=15) for name, table in tables.items()}
    (folder / "expected.json").write_text(json.dumps(expected))
    shutil.rmtree(folder / "store/.studies")  # it holds this machine's paths


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
        shutil.make_archive(sys.argv[1], "zip", scratch)
