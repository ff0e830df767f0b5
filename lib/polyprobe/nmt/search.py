"""Beam search, for a batch of sentences at once.

For each sentence the search keeps `beam` open candidates, which are beginnings of a translation. At each step it
extends each candidate by every subword, and keeps the `beam` most probable of those. A candidate may also end. The
translation is the ended candidate y with the best score, though a better one may have dropped out of the beam:

    score(y) = log p(y | source) / length(y)^length_penalty

The length counts the subwords and the end token. Without the division, short translations would be favoured, since
every token lowers log p. A sentence's result does not depend on what else is in the batch.
"""

import math
from typing import TypeVar

import torch
from torch import Tensor

from polyprobe.nmt._model import TranslationNetwork
from polyprobe.nmt.vocabulary import END, PAD, Vocabulary

_BLOCK_COLUMNS = 64  # `_top_k` cuts a row into blocks of this many columns.
_MIN_BLOCKS_PER_RESULT = 4  # With fewer blocks than this, its shortcut rules out too little to pay.
_Length = TypeVar("_Length", int, Tensor)


def length_limit(source_length: _Length) -> _Length:
    """Return the most tokens that the translation of a source may have. It stops a model that repeats itself."""
    return 3 * source_length + 10


@torch.inference_mode()
def beam_search(
    model: TranslationNetwork, source: Tensor, vocabulary: Vocabulary, language: str, beam: int, length_penalty: float
) -> list[list[int]]:
    """Translate a batch of sentences.

    A sentence is finished at its `length_limit`, or once no open candidate could win by ending at the next step. It
    then leaves the batch. In the shapes below, `live` counts the sentences that are not yet finished.

    Args:
        model: The translation model.
        source: Ids, `[batch, source]`.
        vocabulary: The target language's vocabulary.
        language: The target language. Its tag is forced as the first token (Mareček §3.1).
        beam: How many candidates to keep for each sentence. With 1, the search is greedy, whatever the penalty.
        length_penalty: The exponent of the length in the score. With 0, length is ignored.

    Returns:
        For each sentence, the subword ids of its translation, without the tag and the end token.
    """
    if beam == 1:
        length_penalty = 0.0  # A penalty would let the search go on past its likeliest token, the end.
    device = source.device
    batch_size = len(source)
    live = torch.arange(batch_size, device=device)  # [live]: each live sentence's row in `source`
    limits = length_limit((source != PAD).sum(dim=1))  # [live]
    best = _BestTranslations(batch_size, length_penalty)

    # Every candidate starts as the tag alone. All but each sentence's first get log p = −∞, or else the beam would fill
    # with copies of one candidate.
    state = model.reorder(model.start(source, language), parents=live.repeat_interleave(beam), sentences=None)
    prefixes = torch.full((batch_size * beam, 1), vocabulary.tags[language], device=device)  # [live × beam, length]
    log_probs = torch.full((batch_size, beam), -math.inf, device=device)  # [live, beam]
    log_probs[:, 0] = 0

    while len(live) > 0:
        length = prefixes.shape[1]  # The tag and the subwords are as many as the subwords and an end token.

        # 1. Find log p of each candidate followed by each token.
        output, state = model.step(prefixes[:, -1], state, language)  # [live × beam, width]
        next_log_probs = model.logits(output, language).float().log_softmax(-1)  # [live × beam, vocabulary]
        extended = next_log_probs.unflatten(0, (-1, beam)).add_(log_probs[..., None])  # [live, beam, vocabulary]
        end_log_probs = extended[..., END].clone()  # [live, beam]

        # 2. Keep each sentence's most probable extensions by a subword, best first.
        extended[..., : vocabulary.first_subword] = -math.inf
        log_probs, choices = _top_k(extended.flatten(1), beam)  # [live, beam]

        # 3. A candidate ends if its ending would have had a place in the beam, or if it may grow no longer.
        is_at_limit = limits <= length  # [live]
        if length > 1:  # A translation is never empty.
            is_in_beam = end_log_probs >= log_probs[:, -1:]  # [live, beam]
            ends = (is_in_beam | is_at_limit[:, None]) & end_log_probs.isfinite()
            best.offer(live, prefixes.unflatten(0, (-1, beam)), end_log_probs, ends)

        # 4. A sentence stays if its best open candidate would win by ending at the next step with probability 1.
        could_win = log_probs[:, 0] / (length + 1) ** length_penalty > best.scores_of(live)  # [live]
        staying = (could_win & ~is_at_limit).nonzero()[:, 0]
        has_any_finished = len(staying) < len(live)
        live = live[staying]
        limits = limits[staying]
        log_probs = log_probs[staying]
        choices = choices[staying]

        # 5. A choice is a place in the flattened [beam, vocabulary], so it names a candidate and its next subword.
        parents = (staying[:, None] * beam + choices // len(vocabulary)).flatten()  # [live × beam]
        subwords = (choices % len(vocabulary)).reshape(-1, 1)  # [live × beam, 1]
        prefixes = torch.cat([prefixes[parents], subwords], dim=1)
        state = model.reorder(state, parents, sentences=staying if has_any_finished else None)
    return best.ids


class _BestTranslations:
    """For each sentence of the batch, the best candidate that has ended so far, and its score."""

    def __init__(self, batch_size: int, length_penalty: float) -> None:
        self.ids: list[list[int]] = [[] for _ in range(batch_size)]
        self._scores = [-math.inf] * batch_size
        self._length_penalty = length_penalty

    def offer(self, live: Tensor, prefixes: Tensor, log_probs: Tensor, ends: Tensor) -> None:
        """Keep each ending candidate that beats its sentence's best.

        Args:
            live: The row of each live sentence in the batch, `[live]`.
            prefixes: The candidates' ids, which open with the tag, `[live, beam, length]`.
            log_probs: log p of each candidate followed by the end token, `[live, beam]`.
            ends: Which candidates end, `[live, beam]`.
        """
        length = prefixes.shape[2]
        sentences = live.tolist()
        for (row, candidate), log_prob in zip(ends.nonzero().tolist(), log_probs[ends].tolist(), strict=True):
            sentence = sentences[row]
            score = log_prob / length**self._length_penalty
            if score > self._scores[sentence]:
                self._scores[sentence] = score
                self.ids[sentence] = prefixes[row, candidate, 1:].tolist()

    def scores_of(self, live: Tensor) -> Tensor:
        return torch.tensor([self._scores[sentence] for sentence in live.tolist()], device=live.device)


def _top_k(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return the k largest values in each row of `[row, column]` and their columns, as `topk` does but faster.

    Cut a row into blocks. Its k largest values lie in the k blocks with the largest maxima, or in the columns left
    over after the last whole block. Maxima are far cheaper than `topk`, which then searches only those columns.
    """
    row_count, column_count = values.shape
    block_count = column_count // _BLOCK_COLUMNS
    if block_count < _MIN_BLOCKS_PER_RESULT * k:
        return values.topk(k)

    blocks_end = block_count * _BLOCK_COLUMNS
    blocks = values[:, :blocks_end].unflatten(1, (block_count, _BLOCK_COLUMNS))  # [row, block, column in block]
    best_blocks = blocks.amax(dim=2).topk(k).indices  # [row, k]

    offsets = torch.arange(_BLOCK_COLUMNS, device=values.device)
    in_best_blocks = (best_blocks[..., None] * _BLOCK_COLUMNS + offsets).flatten(1)  # [row, k × columns in a block]
    left_over = torch.arange(blocks_end, column_count, device=values.device).expand(row_count, -1)
    shortlist = torch.cat([in_best_blocks, left_over], dim=1)

    largest, places_in_shortlist = values.gather(1, shortlist).topk(k)  # [row, k]
    return largest, shortlist.gather(1, places_in_shortlist)
