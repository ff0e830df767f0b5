"""The methods of scoring. Each says what the model is shown, and which tokens' log-probabilities are added up.

For the sentence "the wolf ##hound ##s bark", in which _ is the mask:

| Method | To score `wolf`, the model sees | Source |
|---|---|---|
| `causal` | the | |
| `pll` | the _ ##hound ##s bark | Salazar et al. 2020 |
| `pll-word-l2r` | the _ _ _ bark | Kauf and Ivanova 2023 |
| `masked-word` | the same, but only the word in which a pair differs is scored | Goldberg 2019 |
| `translation` | the source, and then: the | |
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from polyprobe.encoders.alignment import SPECIAL, Pieces
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.encoders.edits import Edit
from polyprobe.encoders.language_model import CAUSAL, MASKED, TRANSLATION, LanguageModel, Query
from polyprobe.encoders.protocol import Encoder
from polyprobe.errors import InputError, suggest
from polyprobe.text.written import split_into_words_and_marks

MASKED_WORD = "masked-word"
_METHODS = {  # by the kind of model, whose default comes first
    CAUSAL: ("causal",),
    MASKED: ("pll-word-l2r", "pll", MASKED_WORD),
    TRANSLATION: ("translation",),
}
_LOSS_MASKS_ONE_IN = 7  # about the 15% of pretraining
_WINDOW_TOKENS = 2**18  # Queries are scored once they hold so many, which bounds the memory.


class Text(NamedTuple):
    """A sentence to score."""

    number: int  # from 1, for an error
    text: str
    source: str | None = None  # what it is a translation of
    language: str | None = None
    subject: tuple[int, int] | None = None  # its first character, and the one after its last


def open_model(encoder: Encoder, method: str | None) -> tuple[LanguageModel, str]:
    """The model with its output layer, and the method, which by default is the first that suits it."""
    if not isinstance(encoder, BatchedEncoder):
        raise InputError("A score needs the whole model, not only its states. Open it with encoders.load.")
    all_methods = [name for names in _METHODS.values() for name in names]
    if method is not None and method not in all_methods:
        raise InputError(f"There is no method {method!r}. {suggest(method, all_methods)}")
    model = encoder.language_model()
    its_methods = _METHODS[model.kind]
    if method is not None and method not in its_methods:
        raise InputError(f"{encoder.name} is a {model.kind} model, so it cannot do '{method}'. Use {its_methods}.")
    return model, method or its_methods[0]


def pieces_of(model: LanguageModel, text: Text) -> Pieces:
    words = split_into_words_and_marks(text.text, text.language)
    start, end = text.subject or (0, 0)
    subject = [word for word, (first, after) in enumerate(words.offsets) if first < end and after > start]
    return model.pieces(text.number, words)._replace(subject=tuple(subject))


def sentence_queries(model: LanguageModel, text: Text, method: str) -> list[Query]:
    """The queries that score every token of a sentence."""
    if model.kind == TRANSLATION:
        if not text.source or not text.source.strip():
            raise InputError(f"Sentence {text.number} has no source. A translator needs the `source` of each.")
        return [model.translation_query(text.number, split_into_words_and_marks(text.source), text.text, text.language)]
    pieces = pieces_of(model, text)
    positions = word_positions(pieces)
    if model.kind == CAUSAL:
        reads = tuple((position - 1, pieces.ids[position]) for position in positions)
        return [Query(_cut(pieces, positions[-1]), reads, language=text.language)]

    queries = []
    for position in positions:
        hidden = [position] if method == "pll" else _rest_of_word(pieces, position)
        queries.append(_masked_query(model, pieces, hidden, [position], text.language))
    return queries


def pair_queries(model: LanguageModel, good: Text, bad: Text, method: str) -> list[list[Query]]:
    """The queries of the good sentence, and those of the bad one."""
    if method != MASKED_WORD:
        return [sentence_queries(model, text, method) for text in (good, bad)]
    pair = [pieces_of(model, text) for text in (good, bad)]
    spans = _differing_words(*pair)
    if not all(spans):
        raise InputError(
            f"In pair {good.number} ({good.text!r:.60}), one sentence lacks a word that the other has, so "
            f"'{MASKED_WORD}' has nothing to score there. Use the method 'pll-word-l2r'."
        )
    return [
        [_masked_query(model, pieces, range(position, span.stop), [position], good.language) for position in span]
        for pieces, span in zip(pair, spans, strict=True)
    ]


def loss_queries(model: LanguageModel, text: Text) -> list[Query]:
    """The model's own task in training. A masked model has every seventh token hidden at once."""
    if model.kind != MASKED:
        return sentence_queries(model, text, _METHODS[model.kind][0])
    pieces = pieces_of(model, text)
    positions = word_positions(pieces)
    first = text.number % min(_LOSS_MASKS_ONE_IN, len(positions))
    hidden = positions[first::_LOSS_MASKS_ONE_IN]
    return [_masked_query(model, pieces, hidden, hidden, text.language)]


def scored_tokens(
    model: LanguageModel, items: Iterable[list[list[Query]]], edits: Sequence[Edit] = ()
) -> Iterator[list[np.ndarray]]:
    """For each item, such as a pair, yield the log-probabilities `[1 + edit, token]` of each of its sentences."""
    for window in _windows(items):
        queries = [query for item in window for sentence in item for query in sentence]
        scores = iter(model.log_probabilities(queries, edits))
        for item in window:
            yield [np.concatenate([next(scores) for _ in sentence], axis=1).astype(float) for sentence in item]


def _windows(items: Iterable[list[list[Query]]]) -> Iterator[list[list[list[Query]]]]:
    window = []
    token_count = 0
    for item in items:
        window.append(item)
        token_count += sum(len(query.pieces.ids) for sentence in item for query in sentence)
        if token_count >= _WINDOW_TOKENS:
            yield window
            window = []
            token_count = 0
    yield window


def word_positions(pieces: Pieces) -> list[int]:
    """Those of all tokens but the ones that the model adds."""
    return [position for position, word in enumerate(pieces.word_ids) if word != SPECIAL]


def _cut(pieces: Pieces, length: int) -> Pieces:
    """A causal model need not read the last token, since nothing after it is scored."""
    return pieces._replace(ids=pieces.ids[:length], word_ids=pieces.word_ids[:length])


def _rest_of_word(pieces: Pieces, position: int) -> list[int]:
    later = range(position, len(pieces.ids))
    return list(takewhile(lambda other: pieces.word_ids[other] == pieces.word_ids[position], later))


def _masked_query(
    model: LanguageModel, pieces: Pieces, hidden: Iterable[int], scored: Iterable[int], language: str | None
) -> Query:
    ids = list(pieces.ids)
    for position in hidden:
        ids[position] = model.mask_id
    reads = tuple((position, pieces.ids[position]) for position in scored)
    return Query(pieces._replace(ids=ids), reads, language=language)


def _differing_words(good: Pieces, bad: Pieces) -> list[range]:
    """Each sentence's positions from the first word that differs to the last. All tokens around them are the same."""
    if good.ids == bad.ids:  # as when both words are unknown to the tokenizer. The pair is then a tie.
        positions = word_positions(good)
        return [range(positions[0], positions[-1] + 1)] * 2
    before = _shared_words([good.ids, bad.ids], [good.word_ids, bad.word_ids])
    ids_from_end = [pieces.ids[before:][::-1] for pieces in (good, bad)]
    after = _shared_words(ids_from_end, [pieces.word_ids[before:][::-1] for pieces in (good, bad)])
    return [range(before, len(pieces.ids) - after) for pieces in (good, bad)]


def _shared_words(ids: list[list[int]], word_ids: list[list[int]]) -> int:
    """How many tokens two sentences share at their start, up to a place where a word ends in both."""
    count = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*ids, strict=False))))
    while any(0 < count < len(words) and words[count] == words[count - 1] != SPECIAL for words in word_ids):
        count -= 1
    return count
