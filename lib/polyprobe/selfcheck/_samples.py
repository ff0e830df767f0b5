"""Made-up text, and small models for it. Both are the same on every call, and the models have no dropout.

Dropout would differ between devices, because each has its own random generator. For the same reason, a model gets its
random weights on the CPU and is moved afterwards.
"""

from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from polyprobe.data.nli_pairs import LABELS
from polyprobe.data.sentence import Sentence
from polyprobe.nli import models, pretraining
from polyprobe.nli.settings import Pretraining
from polyprobe.nmt import Translator
from polyprobe.nmt.objective import Corpus
from polyprobe.nmt.settings import BridgeShape, TransformerShape
from polyprobe.text.languages import SOURCE
from polyprobe.text.preprocessor import Preprocessor
from polyprobe.training.settings import Recipe

TRANSFORMER = "Transformer"
BRIDGE = "bridge"
TARGETS = ["de", "it"]
SENTENCES = 24

_CONSONANTS = {SOURCE: "bd", "de": "kl", "it": "mn"}  # A word is two syllables, so each language has 16 words.
_VOWELS = "ao"
_MERGES = 40  # Some words are then one subword, and the others several.
_UNUSED_SUBWORDS = 300  # Beam search takes its shortcut only in a vocabulary of this size.
_BERT_WIDTH = 256  # From this width on, fine-tuning packs its pairs.


@cache
def text() -> dict[str, list[list[str]]]:
    """For each language, sentences of 2 to 5 words. They are word-for-word translations of each other."""
    rng = np.random.default_rng(0)
    meanings = [rng.integers(16, size=rng.integers(2, 6)) for _ in range(SENTENCES)]
    sentences = {}
    for language, consonants in _CONSONANTS.items():
        words = ["".join(letters) for letters in product(consonants, _VOWELS, repeat=2)]
        sentences[language] = [[words[number] for number in meaning] for meaning in meanings]
    return sentences


def english() -> list[str]:
    return [" ".join(words) for words in text()[SOURCE]]


def treebank() -> list[Sentence]:
    """The English sentences as binary trees, in which word n depends on word n // 2."""
    sentences = []
    for words in text()[SOURCE]:
        heads = [number // 2 for number in range(1, len(words) + 1)]
        sentences.append(Sentence(words, ["NOUN"] * len(words), heads))
    return sentences


def nli_pairs() -> pd.DataFrame:
    premises = english()
    labels = [LABELS[number % len(LABELS)] for number in range(SENTENCES)]
    return pd.DataFrame({"premise": premises, "hypothesis": premises[::-1], "label": labels, "fold": "dev"})


@cache
def _preprocessor() -> Preprocessor:
    learnt = Preprocessor.train(text(), _MERGES)
    unused = [str(number) for number in range(_UNUSED_SUBWORDS)]
    subwords = {language: [*pieces, *unused] for language, pieces in learnt.subwords.items()}
    return Preprocessor(learnt.truecasers, learnt.bpe, subwords)


@cache
def subword_corpus() -> Corpus:
    corpus = {}
    for language, sentences in text().items():
        corpus[language] = [_preprocessor().encode(" ".join(words), language) for words in sentences]
    return corpus


def new_translator(architecture: str) -> Translator:
    """A head is 16 wide, which a GPU's fused attention kernels take."""
    torch.manual_seed(0)
    sizes: dict[str, Any] = {"encoder_layers": 2, "decoder_layers": 2, "width": 32, "dropout": 0.0}
    if architecture == TRANSFORMER:
        return Translator(TransformerShape(**sizes, heads=2, feed_forward=48), None, TARGETS, _preprocessor())
    return Translator(BridgeShape(**sizes, bridge_hidden=24), 5, TARGETS, _preprocessor())


def new_bert(folder: Path) -> tuple[Any, Any]:
    """Return an untrained BERT and its tokenizer, and leave the English text in `folder` as shards."""
    pretraining.write_shards(english(), folder, shards=1)
    unused_recipe = Recipe(updates=1, learning_rate=1.0, warmup=0.0)
    shape = Pretraining(
        sentences=None,
        shards=1,
        vocabulary=24,
        layers=1,
        width=_BERT_WIDTH,
        heads=4,
        dropout=0.0,
        batch_size=1,
        training=unused_recipe,
    )
    torch.manual_seed(0)
    return pretraining.new_bert(pretraining.shard_files(folder), shape)


def save_bert(folder: Path) -> None:
    model, tokenizer = new_bert(folder)
    models.save(model, tokenizer, folder)


def new_classifier(folder: Path) -> tuple[Any, Any]:
    """Return that BERT with an untrained head for NLI, and its tokenizer."""
    save_bert(folder)
    return models.load_classifier(str(folder))


def save_t5(folder: Path) -> None:
    """Write an untrained T5 that reads letters, and says that it translates into German."""
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    pieces = ["<pad>", "</s>", "<unk>", "▁", *_CONSONANTS[SOURCE], *_CONSONANTS["de"], *_VOWELS]
    tokenizer = T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
    config = T5Config(
        vocab_size=len(pieces),
        d_model=32,
        d_kv=16,
        d_ff=48,
        num_layers=1,
        num_heads=2,
        decoder_start_token_id=0,
        initializer_factor=2.0,  # With smaller weights it writes the same for every source.
        task_specific_params={"translation_en_to_de": {"prefix": "k "}},
    )
    torch.manual_seed(0)
    models.save(T5ForConditionalGeneration(config), tokenizer, folder)
