"""A tiny BERT made on the spot, so that `quick` has something to fine-tune with no network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from tokenizers import BertWordPieceTokenizer
from torch import Tensor

from polyprobe.config._profile import TinyBert
from polyprobe.nli._finetuning import random_batches

_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_MASKED, _MAX_LENGTH = 0.15, 128


def new_bert(sentences: Sequence[str], shape: TinyBert) -> tuple[Any, Any]:
    """An untrained cased BERT, and a WordPiece tokenizer learned from `sentences`."""
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    # The trainer numbers ## pieces in hash order and breaks ties by number; listing them first makes it repeatable.
    pieces = sorted({"##" + letter for sentence in sentences for letter in sentence if letter.isalnum()})
    trainer = BertWordPieceTokenizer(lowercase=False, strip_accents=False)
    trainer.train_from_iterator(sentences, shape.vocabulary, special_tokens=_SPECIAL + pieces, show_progress=False)
    tokenizer = BertTokenizer(vocab=trainer.get_vocab(), do_lower_case=False, strip_accents=False)
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=shape.width,
        num_hidden_layers=shape.layers,
        num_attention_heads=4,
        intermediate_size=2 * shape.width,
        attention_probs_dropout_prob=0.0,
    )
    return BertForMaskedLM(config), tokenizer


class MaskedWords:
    """The objective of Devlin et al. 2019: predict 15% of the tokens, 80% of them masked and 10% replaced."""

    def __init__(self, model: Any, tokenizer: Any, train: Sequence[str], dev: Sequence[str], batch_size: int) -> None:
        self._model, self._tokenizer, self._batch_size = model, tokenizer, batch_size
        self._train, self._dev = (
            tokenizer(list(sentences), truncation=True, max_length=_MAX_LENGTH)["input_ids"]
            for sentences in (train, dev)
        )

    def _batches(self, sentences: list[list[int]], rng: np.random.Generator) -> list[tuple[list[list[int]], int]]:
        """Each batch with the seed of its masks."""
        batches = random_batches(len(sentences), self._batch_size, rng)
        return [([sentences[row] for row in rows], int(rng.integers(2**31))) for rows in batches]

    def epoch(self, rng: np.random.Generator) -> list[tuple[list[list[int]], int]]:
        return self._batches(self._train, rng)

    def size(self, batch: tuple[list[list[int]], int]) -> int:
        return max(1, round(_MASKED * sum(token >= len(_SPECIAL) for ids in batch[0] for token in ids)))

    def loss(self, batch: tuple[list[list[int]], int]) -> Tensor:
        rng, longest = np.random.default_rng(batch[1]), max(map(len, batch[0]))
        ids = np.array([sentence + [0] * (longest - len(sentence)) for sentence in batch[0]])
        chosen = rng.permutation(np.flatnonzero(ids >= len(_SPECIAL)))[: self.size(batch)]
        gold, luck = ids.flat[chosen], rng.random(len(chosen))
        others = rng.integers(len(_SPECIAL), len(self._tokenizer), len(chosen))
        ids.flat[chosen] = np.select([luck < 0.8, luck < 0.9], [self._tokenizer.mask_token_id, others], gold)
        inputs, places, answers = (torch.from_numpy(array).to(self._model.device) for array in (ids, chosen, gold))
        states = self._model.bert(inputs, attention_mask=inputs != 0).last_hidden_state
        return F.cross_entropy(self._model.cls(states.flatten(0, 1)[places]), answers, reduction="sum")

    def evaluate(self) -> dict[str, float]:
        batches = self._batches(self._dev, np.random.default_rng(0))
        return {"dev_loss": sum(self.loss(batch).item() for batch in batches) / sum(map(self.size, batches))}
