"""Word and tree probes against figures from elsewhere. It needs POLYPROBE_DATA, and downloads mBERT and XLM-R.

No setting is tuned: the classifier's size and dropout and the layers are those of the reference figures.
"""

import csv
import math
import os
import sys
import tempfile
from pathlib import Path

import pandas as pd
import transformers

from polyprobe import data, encoders, probes

MBERT = "google-bert/bert-base-multilingual-cased"
XLMR = "FacebookAI/xlm-roberta-base"
# Ács, Kádár and Kornai 2021: the accuracy in layer 6 with a word's first and its last subword.
PUBLISHED = {
    MBERT: {"finnish_case_noun": (33.0, 90.7), "german_case_noun": (63.2, 77.7), "czech_gender_noun": (61.7, 77.4)},
    XLMR: {"finnish_case_noun": (49.6, 94.4), "german_case_noun": (64.7, 71.8), "czech_gender_noun": (69.3, 84.1)},
}
# One run of version 0.1.0: the UUAS of a probe from English in mBERT's layer 7.
PILOT = {"en": 71.1, "de": 59.7, "fi": 63.5, "tr": 57.6, "zh": 51.8, "ar": 65.4}


def lower_layers(name, layers, folder, spacing="text"):
    """Open the model without its upper layers, which change nothing below them and would double the time."""
    transformers.AutoModel.from_pretrained(name, num_hidden_layers=layers).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    return encoders.load(folder, spacing=spacing)


def remember_batches(encoder):
    """Have the model run each batch once, so that the first and the last subwords come from one pass."""
    forward = encoder._forward
    outputs = {}

    def forward_once(batch, layers, attention):
        key = tuple(tuple(pieces.ids) for pieces in batch)
        if key not in outputs:
            outputs[key] = forward(batch, layers, attention)
        return outputs[key]

    encoder._forward = forward_once


def read_task(folder):
    tables = []
    for split in ("train", "dev", "test"):
        columns = ["sentence", "word", "index", "label"]
        options = {"sep": "\t", "names": columns, "quoting": csv.QUOTE_NONE, "keep_default_na": False}
        tables.append(pd.read_csv(folder / f"{split}.tsv.gz", **options).assign(split=split))
    return pd.concat(tables, ignore_index=True)


def morphology(root, name):
    """Yield each figure's distance from the published accuracy, in units of that one's 95% sampling error."""
    with tempfile.TemporaryDirectory() as folder:
        encoder = lower_layers(name, 6, folder)
    remember_batches(encoder)
    for task_name, figures in PUBLISHED[name].items():
        task = read_task(root / "probing/morphology" / task_name)
        for subwords, published in zip(("first", "last"), figures, strict=True):
            encoder.subwords = subwords
            [score] = probes.words(encoder, task, 6, controls=False, hidden=[50], dropout=[0.2]).itertuples()
            error = 1.96 * math.sqrt(published * (100 - published) / score.examples)
            print(
                f"{name}, {task_name}, {subwords}: {100 * score.accuracy:.1f} against {published} ± {error:.1f}; "
                f"{score.examples} words, word form {100 * score.word_form:.1f}",
                flush=True,
            )
            yield abs(100 * score.accuracy - published) / error


def trees(root, spacing, scale):
    """Yield whether each language's UUAS is within 3 points of the pilot's."""
    print(f"Trees, with spacing={spacing} and scale={scale}:")
    with tempfile.TemporaryDirectory() as folder:
        encoder = lower_layers(MBERT, 7, folder, spacing)
    train, dev = (data.read_treebank(root / f"treebank/ewt/en_ewt-ud-{split}.conllu.gz") for split in ("train", "dev"))
    probe = probes.tree_probe(encoder, train[:2000], dev[:500], layers=7, scale=scale)
    for language, pilot in PILOT.items():
        sentences = data.read_treebank(root / f"treebank/pud/{language}_pud-ud-test.conllu.gz")[:300]
        [score] = probe.score(sentences).itertuples()
        print(f"{language}: {100 * score.uuas:.1f} against {pilot}; chain {100 * score.chain_uuas:.1f}", flush=True)
        yield abs(100 * score.uuas - pilot) <= 3


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    root = Path(os.environ["POLYPROBE_DATA"])
    list(trees(root, spacing="text", scale="standard"))  # today's defaults, which the pilot did not have
    trees_agree = list(trees(root, spacing="words", scale="none"))
    distances = [*morphology(root, MBERT), *morphology(root, XLMR)]
    print(f"{sum(distance <= 1 for distance in distances)} of {len(distances)} figures are within that error.")
    # Both sides are estimates, so the error of their difference is √2 times as large. Beyond it, the script fails.
    sys.exit(not all(trees_agree) or max(distances) > math.sqrt(2))
