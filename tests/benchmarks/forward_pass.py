"""Word states of mBERT against transformers, and `nli.predict` against transformers' pipeline, in float32.

The peer is at its best: its batches are sorted by length and padded to their longest sentence, and its attention is
fused. Its batch size is the fastest of BATCH_SIZES on a sample. Loading a model is timed only for NLI, on both sides.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from peers import compare, samples, timed

from polyprobe import data, encoders, nli
from polyprobe.data.nli_pairs import LABELS
from polyprobe.training.kernels import has_faster_kernel

MODEL = "google-bert/bert-base-multilingual-cased"
SENTENCES = PAIRS = 500
BATCH_SIZES = (16, 32, 64, 128)
IS_FASTER = has_faster_kernel(torch.device("cpu"))


def fastest_batch_size(work):
    return min(BATCH_SIZES, key=lambda size: timed(partial(work, size))[0])


@torch.inference_mode()
def their_states(model, tokenizer, sentences, layers, batch_size):
    """[layer, word, width] for each sentence, with a word as the mean of its subwords."""
    lengths = [len(ids) for ids in tokenizer(sentences, is_split_into_words=True)["input_ids"]]
    order = np.argsort(lengths, kind="stable")
    states = [None] * len(sentences)
    for start in range(0, len(order), batch_size):
        rows = order[start : start + batch_size]
        inputs = tokenizer(
            [sentences[row] for row in rows], is_split_into_words=True, padding=True, return_tensors="pt"
        )
        hidden = model(**inputs, output_hidden_states=True).hidden_states
        for place, row in enumerate(rows):
            word_ids = torch.tensor([-1 if word is None else word for word in inputs.word_ids(place)])
            is_part = (word_ids == torch.arange(len(sentences[row]))[:, None]).float()  # [word, token]
            tokens = torch.stack([hidden[layer][place] for layer in layers])
            states[row] = ((is_part / is_part.sum(dim=1, keepdim=True)) @ tokens).numpy()
    return states


def word_states(layers, target):
    treebank = data.read_treebank(Path(os.environ["POLYPROBE_DATA"]) / "treebank/pud/de_pud-ud-test.conllu.gz")
    sentences = [sentence.words for sentence in treebank[:SENTENCES]]
    model = hf.AutoModel.from_pretrained(MODEL, attn_implementation="sdpa", add_pooling_layer=False)
    peer = partial(their_states, model, hf.AutoTokenizer.from_pretrained(MODEL))
    batch_size = fastest_batch_size(partial(peer, sentences[:128], layers))
    encoder = encoders.load(MODEL, device="cpu")
    expected = peer(sentences, layers, batch_size)

    def measured(work):
        seconds, states = timed(work)
        return seconds, max(np.abs(found - wanted).max() for found, wanted in zip(states, expected, strict=True))

    return compare(
        f"Word states of layers {layers[0]} to {layers[-1]}, against batches of {batch_size}",
        lambda _: measured(lambda: peer(sentences, layers, batch_size)),
        lambda _: measured(lambda: [encoded.states for encoded in encoder.encode(sentences, layers)]),
        target,
        "Largest difference from transformers' states",
        0.001,
    )


def predictions(folder):
    torch.manual_seed(0)
    model = hf.AutoModelForSequenceClassification.from_pretrained(MODEL, id2label=dict(enumerate(LABELS)))
    model.save_pretrained(folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(MODEL)
    tokenizer.save_pretrained(folder)
    study = samples()
    pairs = data.read_nli(study.files.one(study.catalog.nli[0].translated["dev"]))[:PAIRS]

    def peer(rows, batch_size):
        lengths = [len(ids) for ids in tokenizer(list(rows.premise), list(rows.hypothesis))["input_ids"]]
        rows = rows.iloc[np.argsort(lengths, kind="stable")]
        texts = [{"text": row.premise, "text_pair": row.hypothesis} for row in rows.itertuples()]
        answers = hf.pipeline("text-classification", folder, device="cpu")(texts, batch_size=batch_size)
        return np.mean([answer["score"] for answer in answers])

    batch_size = fastest_batch_size(partial(peer, pairs[:128]))
    return compare(
        f"nli.predict, against batches of {batch_size}",
        lambda _: timed(lambda: peer(pairs, batch_size)),
        lambda _: timed(lambda: nli.predict(folder, pairs, device="cpu").confidence.mean()),
        2 if IS_FASTER else 1,
        "Mean confidence",
        0.0001,
    )


if __name__ == "__main__":
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as scratch:
        are_equal = [
            word_states(list(range(13)), 2 if IS_FASTER else 1),
            word_states([4], 5 if IS_FASTER else 2.5),
            predictions(scratch),
        ]
    sys.exit(not all(are_equal))
