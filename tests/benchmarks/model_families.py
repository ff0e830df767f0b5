"""The table of model families in docs/validation.md: tokens checked, Tense and UUAS, each beside its baselines.

Give model names to run only those.
"""

import sys

import pandas as pd
from peers import samples
from transformers import AutoTokenizer

from polyprobe import data, encoders, probes, studies, views
from polyprobe.data.sentence import words_with_text
from polyprobe.encoders.alignment import SPECIAL
from polyprobe.probes.shortcuts import shortcuts

MODELS = {
    "google-bert/bert-base-cased": "BERT; encoder; WordPiece",
    "distilbert/distilbert-base-multilingual-cased": "DistilBERT; encoder; WordPiece",
    "FacebookAI/roberta-base": "RoBERTa; encoder; byte-level",
    "answerdotai/ModernBERT-base": "ModernBERT; encoder; byte-level",
    "FacebookAI/xlm-roberta-base": "XLM-R; encoder; SentencePiece",
    "distilbert/distilgpt2": "GPT-2; causal; byte-level",
    "EleutherAI/pythia-70m": "GPT-NeoX; causal; byte-level",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "Llama; causal; byte-level",
    "google/flan-t5-small": "T5; T5 encoder; SentencePiece",
}
STUDY = samples("quick", "probing.sizes={train: 2000, dev: 500, test: 1000}")
SCALES = {"": "standard", ", unscaled": "none"}
OTHER_SCRIPTS = [f"treebank/pud/{language}_pud-ud-test.conllu" for language in ("de", "tr", "ar", "zh")]


def ewt():
    """The first 1,000 training, 200 dev and 400 test sentences."""
    entry = STUDY.catalog.dependency_treebank
    sizes = {entry.train: 1000, entry.dev: 200, entry.test: 400}
    return [data.read_treebank(STUDY.files.one(file))[:size] for file, size in sizes.items()]


def with_own_ids(name, encoder, sentences):
    """How many sentences get the tokenizer's own ids for their text, after any opening token."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    count = 0
    for sentence in sentences:
        pieces = encoder.segment(words_with_text(sentence))
        assert all(pieces.word_ids[token] != SPECIAL for extent in pieces.extents for token in extent)
        count += pieces.ids[len(encoder._opening_ids) :] == tokenizer(sentence.text)["input_ids"]
    return count


def measure(name, task, splits, checked):
    """At the middle layer, which is fixed before any score is seen."""
    encoder = encoders.load(name)
    layer = max(encoder.layers) // 2
    row = {"layer": layer, "own ids": with_own_ids(name, encoder, checked)}
    states = probes.States(encoder, layer)
    for suffix, scale in SCALES.items():
        row[f"Tense{suffix}"] = 100 * probes.sentence(states, task, [layer], scale=scale).accuracy.item()
    for suffix, scale in SCALES.items():
        scores = probes.structural(states, *splits, [layer], scale=scale)
        row[f"UUAS{suffix}"] = 100 * scores.uuas.item()
    return row | {"neighbour chain": 100 * scores.chain_uuas.item()}


if __name__ == "__main__":
    task = studies.probing_task(STUDY, "Tense")
    splits = ewt()
    checked = splits[2] + [
        sentence for file in OTHER_SCRIPTS for sentence in data.read_treebank(STUDY.files.one(file))[:200]
    ]
    rows = []
    for name in sys.argv[1:] or MODELS:
        rows.append({"model": name, "kind": MODELS.get(name, ""), **measure(name, task, splits, checked)})
        print(rows[-1], flush=True)
    table = pd.DataFrame(rows)
    print(views.table(table, f"Model families; ids are checked on {len(checked)} sentences", digits=1))
    print(views.table(shortcuts(task)[["control", "accuracy", "majority"]], "Tense without a model", digits=3))
    sys.exit(bool((table["own ids"] < len(checked)).any()))
