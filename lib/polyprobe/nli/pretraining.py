"""Train a WordPiece tokenizer and a BERT from scratch, on shards of text that stay on disk (Budur §4.2).

`write_shards` deals the text into files, `new_bert` learns the tokenizer and makes the model, a `Shard` holds one
file's token ids, and `MaskedWords` is the objective that `training.loop.fit` minimises. The text has no documents, so
the task is masked words alone, without next-sentence prediction. A *hidden* token is one that the model has to predict.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from tokenizers import BertWordPieceTokenizer
from torch import Tensor

from polyprobe.errors import InputError
from polyprobe.formats.lines import in_chunks
from polyprobe.nli._batches import padding_mask, random_batches
from polyprobe.nli.settings import Pretraining
from polyprobe.nmt.vocabulary import pad
from polyprobe.training.device import move
from polyprobe.training.loop import EVERY_ROW

_SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]  # in the order of their ids
_PAD_ID = _SPECIAL_TOKENS.index("[PAD]")
_MASK_ID = _SPECIAL_TOKENS.index("[MASK]")
_FIRST_WORD_ID = len(_SPECIAL_TOKENS)
_NO_TARGET = -1  # stands in place of the true id at a token that is not to be predicted

_HIDDEN_SHARE = 0.15  # of a batch's tokens, special ones aside
_MAX_TOKENS = 128  # of a sentence; the rest is cut off
_SENTENCES_PER_CHUNK = 10_000  # tokenized at once, which bounds the memory in use

_DEV_FILE = "dev.txt"
_DEV_EVERY = 20  # every twentieth sentence is held out,
_MAX_DEV_SENTENCES = 2000  # until there are this many

Batch = tuple[list[np.ndarray], int]  # each sentence's token ids, and the seed that decides which tokens are hidden


def write_shards(sentences: Iterable[str], folder: Path, shards: int) -> None:
    """Deal sentences out to the shards in turn, so that each is an even sample of the text. A few go to dev.txt."""
    names = [_DEV_FILE, *(f"shard-{number:03}.txt" for number in range(shards))]
    total = 0
    dealt = 0
    with ExitStack() as stack:
        files = [stack.enter_context((folder / name).open("w", encoding="utf-8", newline="\n")) for name in names]
        dev_file, *train_files = files
        for sentence in sentences:
            line = " ".join(sentence.split())
            if not line:
                continue
            total += 1
            if total % _DEV_EVERY == 0 and total <= _DEV_EVERY * _MAX_DEV_SENTENCES:
                print(line, file=dev_file)
            else:
                print(line, file=train_files[dealt % shards])
                dealt += 1
    if total < max(_DEV_EVERY, 2 * shards):
        raise InputError(f"{total} sentences are too few to pretrain on in {shards} shards. Give more text.")


def shard_files(folder: Path) -> list[Path]:
    """Return the files that `write_shards` wrote: the training shards, and the dev file last."""
    return [*sorted(folder.glob("shard-*.txt")), folder / _DEV_FILE]


def shard_sentences(files: Iterable[Path]) -> Iterator[str]:
    """Yield the sentences of the shards, one file after another."""
    for path in files:
        with path.open(encoding="utf-8", newline="\n") as file:
            for line in file:
                yield line.rstrip("\n")


def new_bert(files: Sequence[Path], shape: Pretraining) -> tuple[Any, Any]:
    """Return an untrained cased BERT, and a WordPiece tokenizer learned from the files."""
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer  # imported late, because it takes seconds

    vocabulary = _learn_wordpieces(files, shape.vocabulary)
    tokenizer = BertTokenizer(vocab=vocabulary, do_lower_case=False, strip_accents=False)
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=shape.width,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        intermediate_size=4 * shape.width,
        hidden_dropout_prob=shape.dropout,
        attention_probs_dropout_prob=shape.dropout,
        # BERT's standard deviation of 0.02 is meant for width 768. A narrow model with it hardly starts to learn.
        initializer_range=0.02 * math.sqrt(768 / shape.width),
    )
    return BertForMaskedLM(config), tokenizer


def _learn_wordpieces(files: Sequence[Path], size: int) -> dict[str, int]:
    """Return the id of each piece. A piece that continues a word begins with ##."""
    letters: set[str] = set()
    for sentence in shard_sentences(files):
        letters.update(sentence)
    # The trainer would number these pieces in hash order, and it breaks ties between merges by number. Listing them
    # as special tokens fixes their numbers, so that the same text always gives the same vocabulary.
    continuing_letters = sorted("##" + letter for letter in letters if not letter.isspace())
    trainer = BertWordPieceTokenizer(lowercase=False, strip_accents=False)
    trainer.train_from_iterator(
        shard_sentences(files),
        vocab_size=size,
        limit_alphabet=len(letters),
        special_tokens=_SPECIAL_TOKENS + continuing_letters,
        show_progress=False,
    )
    return trainer.get_vocab()


class Shard:
    """The sentences of one text file as token ids. They lie end to end in a memory-mapped file in `scratch`."""

    def __init__(self, text: Path, tokenizer: Any, scratch: Path) -> None:
        ids_path = scratch / f"{text.stem}.ids"
        lengths = []
        with ids_path.open("wb") as file:
            for sentences in in_chunks(shard_sentences([text]), _SENTENCES_PER_CHUNK):
                ids = tokenizer(sentences, truncation=True, max_length=_MAX_TOKENS)["input_ids"]
                np.fromiter(chain.from_iterable(ids), np.int32).tofile(file)
                lengths.append(np.fromiter(map(len, ids), np.int64))
        self._ids = np.memmap(ids_path, np.int32, mode="r")
        self._starts = np.concatenate([[0], *lengths]).cumsum()  # [sentence + 1]; the last entry is the end

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self._ids[self._starts[row] : self._starts[row + 1]]


@dataclass(frozen=True)
class ShuffledEpoch:
    """One pass over the text: the shards in random order, and each shard's sentences in random order."""

    shards: Sequence[Shard]
    batch_size: int
    rng: np.random.Generator

    def __len__(self) -> int:
        return sum(math.ceil(len(shard) / self.batch_size) for shard in self.shards)

    def __iter__(self) -> Iterator[Batch]:
        for number in self.rng.permutation(len(self.shards)):
            shard = self.shards[number]
            for rows in random_batches(len(shard), self.batch_size, self.rng):
                masking_seed = int(self.rng.integers(2**31))
                yield [shard[row] for row in rows], masking_seed


class MaskedWords:
    """The objective of pretraining: hide 15% of the tokens, and predict them. The last of `shards` is the dev text."""

    def __init__(self, model: Any, shards: Sequence[Shard], batch_size: int) -> None:
        self._model = model
        self._train_shards = shards[:-1]
        self._dev_shards = shards[-1:]
        self._batch_size = batch_size

    def epoch(self, rng: np.random.Generator) -> ShuffledEpoch:
        return ShuffledEpoch(self._train_shards, self._batch_size, rng)

    def size(self, batch: Batch) -> int:
        """Return how many of the batch's tokens are hidden."""
        sentences, _ = batch
        word_tokens = int((np.concatenate(sentences) >= _FIRST_WORD_ID).sum())
        return max(1, round(_HIDDEN_SHARE * word_tokens))

    def loss(self, batch: Batch, rows: slice = EVERY_ROW) -> Tensor:
        """Return the sum of -log P(true token) over the hidden tokens in the batch's `rows`.

        Tokens are hidden in the whole batch before `rows` are picked, so the losses of its parts add up to its own.
        """
        sentences, masking_seed = batch
        ids = pad(sentences).numpy()  # [sentence, token]
        rng = np.random.default_rng(masking_seed)
        hidden, true_ids = hide_tokens(ids, self.size(batch), self._model.config.vocab_size, rng)
        targets = np.full(ids.shape, _NO_TARGET)
        targets.flat[hidden] = true_ids

        device = self._model.device
        lengths = np.array([len(sentence) for sentence in sentences])
        states = []
        gold = []
        for group in _groups_of_like_length(np.arange(len(ids))[rows], lengths, device):
            longest = lengths[group].max()
            group_targets = targets[group, :longest].ravel()
            positions = np.flatnonzero(group_targets != _NO_TARGET)
            if len(positions):
                states.append(self._states_at(ids[group, :longest], positions))
                gold.append(group_targets[positions])
        if not states:
            return torch.zeros(())

        # The output layer is as wide as the vocabulary, so it is applied to the hidden tokens only.
        logits = self._model.cls(torch.cat(states))  # [hidden token, vocabulary]
        return F.cross_entropy(logits, move(np.concatenate(gold), device), reduction="sum")

    def _states_at(self, ids: np.ndarray, positions: np.ndarray) -> Tensor:
        """Encode `ids` `[sentence, token]`, and return the last layer's `[position, width]` at the flat positions."""
        inputs = move(ids, self._model.device)
        indices = move(positions, self._model.device)
        output = self._model.bert(inputs, attention_mask=padding_mask(self._model, inputs != _PAD_ID))
        return output.last_hidden_state.flatten(0, 1)[indices]

    def evaluate(self) -> dict[str, float]:
        """Return the loss per hidden token of the dev text. The seed is fixed, so the same tokens are always hidden."""
        batches = list(ShuffledEpoch(self._dev_shards, self._batch_size, np.random.default_rng(0)))
        total_loss = sum(self.loss(batch).item() for batch in batches)
        hidden_tokens = sum(self.size(batch) for batch in batches)
        return {"dev_loss": total_loss / hidden_tokens}


def hide_tokens(
    ids: np.ndarray, count: int, vocabulary_size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Hide `count` random tokens of `ids` in place, and return their flat positions and their true ids.

    Of those tokens, 80% become [MASK], 10% become a random token, and 10% stay as they are (Devlin et al. 2019).
    Special tokens are never chosen.
    """
    positions = rng.permutation(np.flatnonzero(ids >= _FIRST_WORD_ID))[:count]
    true_ids = ids.flat[positions]
    draws = rng.random(len(positions))
    random_ids = rng.integers(_FIRST_WORD_ID, vocabulary_size, size=len(positions))
    ids.flat[positions] = np.select([draws < 0.8, draws < 0.9], [_MASK_ID, random_ids], default=true_ids)
    return positions, true_ids


def _groups_of_like_length(rows: np.ndarray, lengths: np.ndarray, device: torch.device) -> list[np.ndarray]:
    """Split a batch's rows, longest first, into the groups that are encoded together.

    Most of a random batch is padding. So a CPU takes it in groups, in which no row is twice as long as another. A GPU
    takes it as one group.
    """
    remaining = rows[np.argsort(-lengths[rows], kind="stable")]
    groups = []
    while len(remaining):
        if device.type == "cpu":
            longest = lengths[remaining[0]]
            count = int(np.count_nonzero(2 * lengths[remaining] > longest))
        else:
            count = len(remaining)
        groups.append(remaining[:count])
        remaining = remaining[count:]
    return groups
