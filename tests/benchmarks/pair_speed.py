"""Scoring BLiMP against minicons, in float32: GPT-2 by its log-probability, and XLM-R by pseudo-log-likelihood.

The pairs are drawn from all paradigms. minicons gets batches of like length, of the fastest of BATCH_SIZES on a sample.
POLYPROBE_MINICONS is a folder from `pip install --no-deps --target FOLDER minicons pillow wonderwords`. Its masked
scoring fails with transformers 5, so there the peer is that loop written out: a batch has every mask of its sentences.
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from peers import compare, copy_of, timed

from polyprobe import behaviour, data, encoders

BATCH_SIZES = (2, 8, 32, 128)


def in_batches(score, tokenizer, texts, batch_size):
    order = np.argsort([len(ids) for ids in tokenizer(texts)["input_ids"]], kind="stable")
    scores = np.empty(len(texts))
    for start in range(0, len(texts), batch_size):
        rows = order[start : start + batch_size]
        scores[rows] = score([texts[row] for row in rows])
    return scores


@torch.inference_mode()
def pseudo_log_likelihood(model, tokenizer, texts):
    inputs = tokenizer(texts, padding=True, return_tensors="pt", return_special_tokens_mask=True)
    sentences, positions = torch.nonzero(inputs["special_tokens_mask"] == 0, as_tuple=True)
    ids = inputs["input_ids"][sentences]
    rows = torch.arange(len(ids))
    gold = ids[rows, positions]
    ids[rows, positions] = tokenizer.mask_token_id
    logits = model(ids, attention_mask=inputs["attention_mask"][sentences]).logits[rows, positions]
    return np.bincount(sentences, weights=logits.log_softmax(dim=1)[rows, gold])


def race(title, name, score, method, pairs, batch_sizes, target):
    peer = partial(in_batches, score, hf.AutoTokenizer.from_pretrained(name))
    texts = [*pairs.good, *pairs.bad]
    batch_size = min(batch_sizes, key=lambda size: timed(partial(peer, texts[: max(batch_sizes)], size))[0])
    encoder = encoders.load(name, device="cpu")
    behaviour.minimal_pairs(encoder, pairs[:1], method)  # This loads the head, as the peer has.
    expected = []

    def measured(work):
        seconds, scores = timed(work)
        expected[:] = expected or [scores]  # The peer has the first turn.
        return seconds, np.abs(scores - expected[0]).max()

    def ours():
        scored = behaviour.minimal_pairs(encoder, pairs, method)
        return np.concatenate([scored.good_score, scored.bad_score])

    return compare(
        f"{title}, against batches of {batch_size}",
        lambda _: measured(partial(peer, texts, batch_size)),
        lambda _: measured(ours),
        target,
        "Largest difference from the peer's scores",
        0.01,
    )


def causal(pairs):
    sys.path.append(str(copy_of("POLYPROBE_MINICONS", "kanishkamisra/minicons")))
    from minicons.scorer import IncrementalLMScorer

    name = "openai-community/gpt2"
    scorer = IncrementalLMScorer(name, "cpu")
    score = partial(scorer.sequence_score, reduction=lambda scores: scores.sum(0).item(), bos_token=True)
    return race("GPT-2 against minicons", name, score, "causal", pairs[:500], BATCH_SIZES[1:], 2)


def masked(pairs):
    name = "FacebookAI/xlm-roberta-base"
    model = hf.AutoModelForMaskedLM.from_pretrained(name, attn_implementation="sdpa")
    score = partial(pseudo_log_likelihood, model, hf.AutoTokenizer.from_pretrained(name))
    return race("XLM-R against a loop over transformers", name, score, "pll", pairs[:25], BATCH_SIZES[:2], 3)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    hf.logging.set_verbosity_error()
    blimp = data.read_minimal_pairs(Path(os.environ["POLYPROBE_DATA"]) / "pairs/blimp").sample(500, random_state=0)
    sys.exit(not all([masked(blimp), causal(blimp)]))
