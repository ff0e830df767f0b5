"""A model as something that gives tokens a probability. `behaviour` builds its scores from these `Query`s."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from polyprobe.encoders.alignment import Pieces
from polyprobe.encoders.editing import recording, replaying
from polyprobe.encoders.edits import Edit
from polyprobe.errors import InputError
from polyprobe.text.written import Written
from polyprobe.training.device import move

if TYPE_CHECKING:
    from polyprobe.encoders.batched import BatchedEncoder

CAUSAL = "causal"
MASKED = "masked"
TRANSLATION = "translation"


class Query(NamedTuple):
    """One input to the model, and the tokens whose log-probabilities are read from its output."""

    pieces: Pieces
    reads: tuple[tuple[int, int], ...]  # (position in the output, token id)
    target: tuple[int, ...] = ()  # the input of a translator's decoder
    language: str | None = None  # that of the text which is scored

    def input_key(self) -> tuple[object, ...]:
        """Equal for two queries that the model and any edit treat alike."""
        pieces = self.pieces
        extents = tuple(pieces.extents or ())
        return tuple(pieces.ids), tuple(pieces.word_ids), extents, pieces.subject, self.target, self.language


class LanguageModel(ABC):
    """An encoder together with its output layer. Each family of models has a subclass.

    Attributes:
        kind: `CAUSAL`, `MASKED` or `TRANSLATION`.
        mask_id: The token that hides another, in a masked model.
    """

    kind: str
    mask_id: int

    def __init__(self, encoder: "BatchedEncoder") -> None:
        self.encoder = encoder

    @abstractmethod
    def _logits(self, batch: Sequence[Query], rows: Tensor, positions: Tensor) -> Tensor:
        """Run queries of one language, and return `[place, vocabulary]` at these rows and positions, each `[place]`."""

    def translation_query(self, number: int, source: Written, text: str, language: str | None) -> Query:
        """In a translator, ask for each token of the translation `text`, and for its end."""
        raise NotImplementedError

    def target_language(self, language: str | None) -> str:
        """A translator with one target need not be told it."""
        targets = self.encoder.target_languages
        if language is None and len(targets) > 1:
            raise InputError(f"{self.encoder.name} has several targets. Give a `language`, such as '{targets[0]}'.")
        return language or targets[0]

    def pieces(self, number: int, sentence: Written) -> Pieces:
        """The tokens of a sentence that is scored by itself, and not as a translation."""
        return self.encoder.checked_pieces(number, sentence)

    def log_probabilities(self, queries: Sequence[Query], edits: Sequence[Edit] = ()) -> list[np.ndarray]:
        """Return `[1 + edit, read]` for each query: first the model as it is, and then with each edit added alone.

        Equal inputs are run once, so equal queries get exactly equal scores.
        """
        by_input: dict[object, list[int]] = {}
        for number, query in enumerate(queries):
            by_input.setdefault(query.input_key(), []).append(number)
        groups = list(by_input.values())
        scores: dict[int, np.ndarray] = {}
        for batch in self._batches([queries[group[0]] for group in groups]):
            numbers = [number for index in batch for number in groups[index]]
            batch_scores = self._score_batch([[queries[number] for number in groups[index]] for index in batch], edits)
            ends = np.cumsum([len(queries[number].reads) for number in numbers])
            scores.update(zip(numbers, np.split(batch_scores, ends[:-1], axis=1), strict=True))
        return [scores[number] for number in range(len(queries))]

    def _batches(self, inputs: list[Query]) -> Iterator[list[int]]:
        for language in dict.fromkeys(query.language for query in inputs):
            indices = [index for index, query in enumerate(inputs) if query.language == language]
            lengths = [len(inputs[index].pieces.ids) for index in indices]
            for batch in self.encoder.batches(lengths):
                yield [indices[place] for place in batch]

    @torch.no_grad()
    def _score_batch(self, groups: list[list[Query]], edits: Sequence[Edit]) -> np.ndarray:
        """`[1 + edit, read]` for all reads of the queries. Those of one group have the same input."""
        batch = [group[0] for group in groups]
        reads = [(row, *read) for row, group in enumerate(groups) for query in group for read in query.reads]
        row_of_read, position_of_read, token_ids = np.array(reads).T  # each [read]
        places, place_of_read = np.unique([row_of_read, position_of_read], axis=1, return_inverse=True)
        indices = (*places, place_of_read.ravel(), token_ids)
        rows, positions, read_places, read_tokens = (move(values.copy(), self.encoder.device) for values in indices)

        def score(*further_edits: Edit) -> Tensor:
            with self.encoder.editing([query.pieces for query in batch], further_edits):
                logits = self._logits(batch, rows, positions).float()  # [place, vocabulary]
            return logits.log_softmax(dim=1)[read_places, read_tokens]

        if not edits:
            return score()[None].cpu().numpy()
        sites = self.encoder.sites
        with recording(sites.blocks if sites.can_replay else []) as outputs:
            scores = [score()]
        for edit in edits:
            with replaying(sites.blocks, outputs[: edit.untouched_blocks]):  # The blocks below it are not run again.
                scores.append(score(edit))
        return torch.stack(scores).cpu().numpy()
