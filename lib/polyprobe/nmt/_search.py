"""Batched beam search. A sentence's result does not depend on what else is in the batch."""

import math

import torch
from torch import Tensor

from polyprobe.nmt._model import Model
from polyprobe.nmt._vocabulary import END, PAD, Vocabulary


@torch.no_grad()
def beam_search(
    model: Model, source: Tensor, vocabulary: Vocabulary, language: str, beam: int, length_penalty: float
) -> list[list[int]]:
    """For each row of `source` [batch, n], the ids with the best log p / length^length_penalty.

    The language tag is forced as the first token and left out of the result. A sentence is finished once no
    open candidate could win by ending at the next step, or at three times its length plus ten.
    """
    device, count = source.device, len(source)
    limits = 3 * (source != PAD).sum(1) + 10
    live = torch.arange(count, device=device)
    state = [part.repeat_interleave(beam, 0) for part in model.start(source, language)]
    prefixes = torch.full((count * beam, 1), vocabulary.tags[language], device=device)
    scores = torch.full((count, beam), -math.inf, device=device)
    scores[:, 0] = 0
    best: list[tuple[float, list[int]]] = [(-math.inf, [])] * count

    while len(live):
        length = prefixes.shape[1]
        hidden, state = model.step(prefixes[:, -1], state, language)
        totals = scores[..., None] + model.logits(hidden, language).float().log_softmax(-1).unflatten(0, (-1, beam))
        endings = totals[..., END].clone()  # [live, beam]
        totals[..., : vocabulary.first_subword] = -math.inf
        scores, choices = totals.flatten(1).topk(beam)

        # An ending counts if it would have had a place in the beam.
        at_limit = limits[live] <= length
        ends = ((endings >= scores[:, -1:]) | at_limit[:, None]) & endings.isfinite() & (length > 1)
        for row, place in ends.nonzero().tolist():
            sentence, score = int(live[row]), float(endings[row, place]) / length**length_penalty
            if score > best[sentence][0]:
                best[sentence] = score, prefixes[row * beam + place, 1:].tolist()

        to_beat = torch.tensor([best[sentence][0] for sentence in live.tolist()], device=device)
        going = (~at_limit & (scores[:, 0] / (length + 1) ** length_penalty > to_beat)).nonzero()[:, 0]
        live, scores, choices = live[going], scores[going], choices[going]
        parents = (going[:, None] * beam + choices // len(vocabulary)).flatten()
        prefixes = torch.cat([prefixes[parents], (choices % len(vocabulary)).reshape(-1, 1)], 1)
        state = [part.index_select(0, parents) for part in state]
    return [ids for _, ids in best]
