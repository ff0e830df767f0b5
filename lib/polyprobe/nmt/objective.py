"""What the training loop needs to train a translator: batches of sentence pairs, and their loss."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from polyprobe.nmt._loss import IGNORED, smoothed_loss
from polyprobe.nmt._model import RealTokens
from polyprobe.nmt._sampled_softmax import sample_output
from polyprobe.nmt.settings import TranslationRecipe
from polyprobe.nmt.transformer import Transformer
from polyprobe.nmt.translator import Translator
from polyprobe.nmt.vocabulary import END, PAD, batch_by_tokens, pad
from polyprobe.training.device import move
from polyprobe.training.loop import EVERY_ROW

# For each language, its sentences as subwords. Sentence i means the same in every language, or is None in a target
# language into which it is not translated.
Corpus = Mapping[str, Iterable[Sequence[str] | None]]

# In bfloat16, a CPU compiles a kernel for each new shape of a matrix product, which takes ten times as long as the
# product. So the number of tokens in a batch is rounded up to a multiple of this, and the shapes are few.
_BFLOAT16_TOKEN_MULTIPLE = 32


class Pair(NamedTuple):
    """A sentence and its translation into one language."""

    language: str
    source: np.ndarray  # the ids of its subwords
    target: np.ndarray  # the language's tag, the ids of the subwords, and END

    @property
    def prediction_count(self) -> int:
        """The number of tokens that the decoder predicts: all of the target but its tag."""
        return len(self.target) - 1

    @property
    def length(self) -> int:
        """The length of the longer side, which is what the pair counts for in a batch."""
        return max(len(self.source), self.prediction_count)


Batch = list[Pair]
Pool = list[Pair]  # pairs that may share a batch


class Translation:
    """The translation objective, which implements `training.loop.Objective`.

    Every source sentence is paired with each target language, so k languages give k pairs (Mareček §3).

    Args:
        translator: The model to train, with its vocabularies.
        train: The training corpus.
        dev: The corpus that `evaluate` scores.
        recipe: It gives the size of a batch and the label smoothing.
        encode_once: For a Transformer, put all k pairs of a sentence into one batch, and encode the sentence once.
    """

    def __init__(
        self, translator: Translator, train: Corpus, dev: Corpus, recipe: TranslationRecipe, encode_once: bool = False
    ) -> None:
        self._translator = translator
        self._recipe = recipe
        self._encode_once = encode_once
        self.train_pools = self._make_pools(train)
        self._dev_pools = self._make_pools(dev)

    def epoch(self, rng: np.random.Generator) -> list[Batch]:
        """Return every training pair once, in batches that come in random order."""
        if self._encode_once:
            return self._batch_sentences(rng)
        return self._batch_pairs(self.train_pools, rng)

    def size(self, batch: Batch) -> int:
        """Count the tokens that the batch's loss is summed over."""
        return sum(pair.prediction_count for pair in batch)

    def loss(self, batch: Batch, rows: slice = EVERY_ROW) -> Tensor:
        """Sum the smoothed cross-entropy over some of the batch's rows, and add their share of the model's penalty.

        A row is a source with the pairs that share it: one pair, or with `encode_once` one for each language. The
        penalty is a bridge's `overlap_penalty`. A Transformer has none.
        """
        pairs_per_row = len(self._translator.languages) if self._encode_once else 1
        pairs = []
        for start in range(0, len(batch), pairs_per_row)[rows]:
            pairs += batch[start : start + pairs_per_row]
        if not pairs:
            return torch.zeros(())

        # As in the authors' code, the penalty is added to the sum, so the loop divides it by the number of tokens too.
        recipe = self._recipe
        cross_entropy, penalty = self._run_model(pairs, recipe.label_smoothing, pairs_per_row, recipe.output_sample)
        share_of_batch = len(pairs) / len(batch)
        return cross_entropy + penalty * share_of_batch

    def evaluate(self) -> dict[str, float]:
        """Return `dev_loss`: the cross-entropy per target token, with no smoothing and no penalty."""
        batches = self._batch_pairs(self._dev_pools, np.random.default_rng(0))
        losses = []
        for batch in batches:
            cross_entropy, _ = self._run_model(batch, smoothing=0.0)
            losses.append(cross_entropy.item())
        token_count = sum(map(self.size, batches))
        return {"dev_loss": sum(losses) / token_count}

    def _make_pools(self, corpus: Corpus) -> list[Pool]:
        """Turn a corpus into pairs. A sentence with an empty source is left out.

        A Transformer gets one pool, with the languages one after another. A bridge gets a pool for each language,
        since a batch goes through a single decoder.
        """
        source_vocabulary = self._translator.source_vocabulary
        sources = [
            np.array(source_vocabulary.ids(subwords or []), np.int32) for subwords in corpus[self._translator.source]
        ]
        pools = []
        for language, vocabulary in self._translator.target_vocabularies.items():
            pool = []
            for source, subwords in zip(sources, corpus[language], strict=True):
                if len(source) > 0 and subwords is not None:
                    target = np.array([vocabulary.tags[language], *vocabulary.ids(subwords), END], np.int32)
                    pool.append(Pair(language, source, target))
            pools.append(pool)
        if isinstance(self._translator.model, Transformer):
            return [list(chain.from_iterable(pools))]
        return pools

    def _batch_pairs(self, pools: list[Pool], rng: np.random.Generator) -> list[Batch]:
        """Batch pairs of like length, so that there is little padding."""
        batches = []
        for pool in pools:
            source_lengths = np.array([len(pair.source) for pair in pool])
            target_lengths = np.array([pair.prediction_count for pair in pool])
            order = _sort_with_random_ties(target_lengths, source_lengths, rng)
            lengths = np.maximum(source_lengths, target_lengths).tolist()
            for indices in batch_by_tokens(order, lengths, self._recipe.batch_tokens):
                batches.append([pool[index] for index in indices])
        return _shuffle(batches, rng)

    def _batch_sentences(self, rng: np.random.Generator) -> list[Batch]:
        """Batch sentences of like length for `encode_once`. The k pairs of a sentence are adjacent in its batch."""
        [pool] = self.train_pools
        language_count = len(self._translator.languages)
        sentence_count = len(pool) // language_count
        # The pool holds one language after another, so the pairs of a sentence are `sentence_count` apart.
        pairs_by_sentence = [pool[sentence::sentence_count] for sentence in range(sentence_count)]

        token_counts = []
        source_lengths = []
        for pairs in pairs_by_sentence:
            token_counts.append(language_count * max(pair.length for pair in pairs))
            source_lengths.append(len(pairs[0].source))
        order = _sort_with_random_ties(np.array(token_counts), np.array(source_lengths), rng)

        batches = []
        for sentences in batch_by_tokens(order, token_counts, self._recipe.batch_tokens):
            batches.append([pair for sentence in sentences for pair in pairs_by_sentence[sentence]])
        return _shuffle(batches, rng)

    def _run_model(
        self, pairs: Batch, smoothing: float, pairs_per_source: int = 1, output_sample: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the cross-entropy summed over the real target tokens, and the model's penalty."""
        model = self._translator.model
        device = self._translator.device
        language = pairs[0].language  # Only a bridge reads it, and a bridge's batch has one language.

        multiple = _BFLOAT16_TOKEN_MULTIPLE if torch.is_autocast_enabled("cpu") else 1
        source = pad([pair.source for pair in pairs[::pairs_per_source]])  # [sentence, source]
        source, source_positions = _choose_positions(source, multiple)
        # The decoder reads the target up to each token, and predicts the token after it.
        next_tokens = pad([pair.target[1:] for pair in pairs])  # [pair, target]
        next_tokens, target_positions = _choose_positions(next_tokens, multiple)
        tags = pad([pair.target[:1] for pair in pairs])  # [pair, 1]
        decoder_input = torch.cat([tags, next_tokens[:, :-1]], dim=1)  # [pair, target]
        real = RealTokens(move(source_positions, device), move(target_positions, device))

        states, penalty = model(move(source, device), move(decoder_input, device), language, real)  # [token, width]
        gold = next_tokens.flatten()[target_positions]  # [token]
        gold = gold.masked_fill(gold == PAD, IGNORED)
        weight, bias = model.output_layer(language)
        if output_sample is not None:
            sample = sample_output(gold, len(bias), output_sample)
            ids = move(sample.ids, device)
            weight = weight.index_select(0, ids)
            bias = bias.index_select(0, ids) + move(sample.log_weights, device)
            gold = sample.gold
        return smoothed_loss(states, weight, bias, move(gold, device), smoothing), penalty


def _choose_positions(ids: Tensor, multiple: int) -> tuple[Tensor, Tensor]:
    """Choose the tokens to compute: the real ones, and then as much padding as makes their number a `multiple`.

    Args:
        ids: `[batch, length]`.
        multiple: With 1, only the real tokens are chosen.

    Returns:
        The ids, with more columns of padding if they had too little, and the chosen positions in the flattened ids.
    """
    real_count = int((ids != PAD).sum())
    chosen_count = math.ceil(real_count / multiple) * multiple
    if chosen_count > ids.numel():
        length = math.ceil(chosen_count / len(ids))
        ids = F.pad(ids, (0, length - ids.shape[1]), value=PAD)
    real_first = (ids.flatten() == PAD).argsort(stable=True)
    return ids, real_first[:chosen_count]


def _sort_with_random_ties(first_key: np.ndarray, second_key: np.ndarray, rng: np.random.Generator) -> list[int]:
    """Return the indices sorted by the first key, then by the second, and then at random."""
    tie_breakers = rng.random(len(first_key))
    return np.lexsort((tie_breakers, second_key, first_key)).tolist()  # lexsort takes the main key last.


def _shuffle(batches: list[Batch], rng: np.random.Generator) -> list[Batch]:
    return [batches[index] for index in rng.permutation(len(batches))]
