"""Attention between two sequences: a translation and its source, or the two sentences of an NLI pair."""

import unicodedata
from dataclasses import replace

import numpy as np

from polyprobe.checks import check_text
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.encoders.protocol import Attended, Encoder, Tokens, Words, checked_words
from polyprobe.errors import InputError, suggest

_HYPOTHESIS_TO_PREMISE = "hypothesis to premise"
_PREMISE_TO_HYPOTHESIS = "premise to hypothesis"
_WHOLE_PAIR = "whole pair"
PAIR_PARTS = (_HYPOTHESIS_TO_PREMISE, _PREMISE_TO_HYPOTHESIS, _WHOLE_PAIR)


def decoder_attention(encoder: Encoder, words: Words, language: str | None = None) -> Attended:
    """Translate an English sentence by beam search, and show where the decoder looked as it chose each token.

    Args:
        encoder: A translation model from `encoders.load`: polyprobe's own, or one from Hugging Face.
        words: The sentence, as a list of words or a `data.Sentence`.
        language: The target language. By default, the model's first.

    Returns:
        The attention, with a row for each token of the translation and a column for each token of the source. A
        bridge's decoder never sees the source, so its columns are the bridge heads. `outcome` is the translation.

    Raises:
        NotAvailable: If the model has no decoder.

    Examples:
        >>> from polyprobe import encoders, studies
        >>> folder = studies.trained_models(studies.load("quick"), "Transformer").folder[0]
        >>> attended = encoders.decoder_attention(encoders.load(folder), ["The", "dog", "sleeps"], "de")
        >>> attended.columns.words
        ['The', 'dog', 'sleeps']
        >>> attended.rows.tokens[-1]
        '(end)'
    """
    return _require_whole_model(encoder).decoder_attention(checked_words(1, words), language)


def pair_attention(encoder: Encoder, premise: str, hypothesis: str, part: str = _HYPOTHESIS_TO_PREMISE) -> Attended:
    """Show a model's self-attention on a pair of sentences, and the label that it gives them if it is a classifier.

    Args:
        encoder: A Hugging Face model from `encoders.load` that takes two sentences in one input, such as BERT.
        premise: The first sentence, as raw text.
        hypothesis: The second sentence, as raw text.
        part: "hypothesis to premise", "premise to hypothesis" or "whole pair". The first two are blocks cut out of
            the last, so only the last has rows that sum to 1.

    Returns:
        The attention. `outcome` is the predicted label with its probability.

    Raises:
        InputError: If a sentence is empty, or the pair is too long for the model.
        NotAvailable: If the model cannot read a pair.

    Examples:
        >>> from polyprobe import encoders, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> attended = encoders.pair_attention(bert, "The dog sleeps", "It rests")
        >>> attended.rows.words, attended.columns.words
        (['It', 'rests'], ['The', 'dog', 'sleeps'])
    """
    check_text(premise=premise, hypothesis=hypothesis, part=part)
    if part not in PAIR_PARTS:
        raise InputError(f"A pair's attention has no part '{part}'. {suggest(part, PAIR_PARTS)}")
    texts = [unicodedata.normalize("NFC", text) for text in (premise, hypothesis)]  # as the readers of pairs do
    whole, sentence_ids = _require_whole_model(encoder).pair_attention(*texts)
    premise_positions = [position for position, sentence in enumerate(sentence_ids) if sentence == 0]
    hypothesis_positions = [position for position, sentence in enumerate(sentence_ids) if sentence == 1]
    if not premise_positions or not hypothesis_positions:
        raise InputError("The premise or the hypothesis is empty. Give a sentence for each.")

    if part == _HYPOTHESIS_TO_PREMISE:
        return _cut_block(whole, rows=hypothesis_positions, columns=premise_positions)
    if part == _PREMISE_TO_HYPOTHESIS:
        return _cut_block(whole, rows=premise_positions, columns=hypothesis_positions)
    return whole


def _require_whole_model(encoder: Encoder) -> BatchedEncoder:
    if not isinstance(encoder, BatchedEncoder):
        raise InputError("This needs the whole model, not only its encoder's states. Open it with encoders.load.")
    return encoder


def _cut_block(whole: Attended, rows: list[int], columns: list[int]) -> Attended:
    """Keep the attention from the tokens at the positions `rows` to those at the positions `columns`."""
    row_index, column_index = np.ix_(rows, columns)
    block = whole.attention[:, :, row_index, column_index]
    return replace(whole, attention=block, rows=_cut_axis(whole.rows, rows), columns=_cut_axis(whole.columns, columns))


def _cut_axis(axis: Tokens, positions: list[int]) -> Tokens:
    """Keep the labels of one sentence's tokens, and number its words from 0."""
    first_word = axis.word_ids[positions[0]]
    last_word = axis.word_ids[positions[-1]]
    return Tokens(
        tokens=[axis.tokens[position] for position in positions],
        word_ids=[axis.word_ids[position] - first_word for position in positions],
        words=axis.words[first_word : last_word + 1],
    )
