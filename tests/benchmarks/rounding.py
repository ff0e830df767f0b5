"""How far each family's word states are from float64: ours, and transformers' own in float32, one sentence at a time.

An error is the largest of any word in any layer, as a share of the state's norm. Give model names to run only those.
"""

import sys

import numpy as np
import torch
import transformers as hf
from model_families import MODELS, STUDY

from polyprobe import data, encoders

TOLERANCE = 0.001


@torch.no_grad()
def by_transformers(model, pieces):
    """[layer, word, width], with a word as the mean of its subwords."""
    tokens = torch.cat(model(torch.tensor([pieces.ids]), output_hidden_states=True).hidden_states)
    means = [tokens[:, first : last + 1].mean(dim=1) for first, last in pieces.extents]
    return torch.stack(means, dim=1).numpy()


def largest_error(found, exact):
    pairs = zip(found, exact, strict=True)
    return max((np.linalg.norm(near - true, axis=-1) / np.linalg.norm(true, axis=-1)).max() for near, true in pairs)


def is_within_tolerance(name, sentences):
    encoder = encoders.load(name, device="cpu")
    ours = [encoded.states for encoded in encoder.encode(sentences)]
    kind = hf.T5EncoderModel if "t5" in name else hf.AutoModel
    model = kind.from_pretrained(name, attn_implementation="eager", dtype=torch.float32)
    theirs = [by_transformers(model, encoder.segment(words)) for words in sentences]
    exact = [by_transformers(model.double(), encoder.segment(words)) for words in sentences]
    difference = max(np.abs(our - their).max() for our, their in zip(ours, theirs, strict=True))
    print(
        f"{name}: our error is {largest_error(ours, exact):.1e}, and transformers' {largest_error(theirs, exact):.1e}. "
        f"The two differ by {difference:.1e}, in values of up to {max(np.abs(true).max() for true in exact):.0f}."
    )
    return largest_error(ours, exact) < TOLERANCE


if __name__ == "__main__":
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    trees = data.read_treebank(STUDY.files.one("treebank/pud/de_pud-ud-test.conllu"))[:12]
    results = [is_within_tolerance(name, [tree.words for tree in trees]) for name in sys.argv[1:] or MODELS]
    sys.exit(not all(results))
