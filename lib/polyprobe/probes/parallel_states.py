"""How alike a model's vectors are for sentences and their translations."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from polyprobe.checks import check_whole, checked_list
from polyprobe.encoders.alignment import SPECIAL
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.encoders.protocol import Encoder, Layers, Words, checked_words
from polyprobe.errors import InputError
from polyprobe.probes.intervals import accuracy_interval
from polyprobe.probes.states import States, states_of
from polyprobe.text.written import reading_key, split_as_treebank

_QUERIES_AT_ONCE = 1024  # It bounds the memory, since each has a cosine with every sentence.
_TIE = 1e-6  # Two cosines that are this close count as equal.


def similarity(
    encoder: Encoder | States,
    first: Iterable[Words | str],
    second: Iterable[Words | str],
    layers: Layers = None,
    *,
    controls: bool = True,
    seed: int = 1,
) -> pd.DataFrame:
    """Measure in each layer how alike the vectors of sentences and of their translations are.

    A raw cosine misleads, since all of a layer's vectors may point much the same way. So each language's mean vector
    is subtracted first. With X and Y as the centred vectors, `[sentence, width]`:

    - *Retrieval* is the share of sentences whose nearest one in the other language, by cosine, is their translation.
      It is the mean of both directions, and falls as there are more sentences to choose from.
    - Linear *CKA* is ‖XᵀY‖² / (‖XᵀX‖ ‖YᵀY‖), in Frobenius norms (Kornblith et al. 2019). It is 1 if Y is X rotated
      and scaled, so it can be high where retrieval is low.

    Args:
        encoder: The model. Its option `pooling` says how a sentence's vector is made.
        first: Sentences, each a string, a list of words or a `data.Sentence`.
        second: Their translations, in the same order. A pair is left out if either side repeats an earlier one.
        layers: One layer or several. By default, all of them.
        controls: Whether to run the untrained model too.
        seed: It decides the untrained model and the shuffle.

    Returns:
        A row for each `layer`, with `retrieval` and its 95% interval `low` to `high`, `cka`, and the number of
        `sentences`. Beside them stand these controls. One that the encoder cannot give is NaN.

        - `chance`: the retrieval of a guess
        - `shared_subwords`: the retrieval of TF-IDF vectors of the subwords. Names and numbers give many pairs away.
        - `shuffled_cka`: the CKA of sentences in a random order, which is high for few sentences
        - `untrained_retrieval`, `untrained_cka`: those of the same model with random weights

    Raises:
        InputError: If the two sides differ in length, or have fewer than three distinct pairs.

    Examples:
        >>> from polyprobe import probes, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> texts = ["The dog sleeps.", "The wolves wait.", "A king shouts loudly."]
        >>> probes.similarity(bert, texts, texts, layers=1)[["retrieval", "cka"]].round(3)
           retrieval  cka
        0        1.0  1.0
    """
    check_whole(seed=seed)
    sides = _distinct_pairs(_word_lists(first, "first"), _word_lists(second, "second"))
    count = len(sides[0])
    states, layers = states_of(encoder, layers)
    trained = [states.of_sentences(side) for side in sides]
    untrained_states = states.untrained(seed) if controls else None
    untrained = [untrained_states.of_sentences(side) for side in sides] if untrained_states else []
    model = states.loaded_model
    shared_subwords = _retrieved(*_subword_vectors(model, sides)).mean() if model else np.nan
    shuffled = np.random.default_rng(seed).permutation(count)

    rows = []
    for layer in layers:
        x, y = (_centred(features.at(layer)) for features in trained)
        is_found = _retrieved(_unit_rows(x), _unit_rows(y))
        low, high = accuracy_interval(is_found, np.arange(count))
        row = {"layer": layer, "retrieval": is_found.mean(), "low": low, "high": high, "cka": _cka(x, y)}
        row |= {"chance": 1 / count, "shared_subwords": shared_subwords, "shuffled_cka": _cka(x, y[shuffled])}
        row |= {"untrained_retrieval": np.nan, "untrained_cka": np.nan, "sentences": count}
        if untrained:
            x, y = (_centred(features.at(layer)) for features in untrained)
            row["untrained_retrieval"] = _retrieved(_unit_rows(x), _unit_rows(y)).mean()
            row["untrained_cka"] = _cka(x, y)
        rows.append(row)
    return pd.DataFrame(rows)


def _word_lists(sentences: Iterable[Words | str], name: str) -> list[list[str]]:
    word_lists = []
    for number, sentence in enumerate(checked_list(sentences, object, name, "sentences"), start=1):
        word_lists.append(checked_words(number, split_as_treebank(sentence) if isinstance(sentence, str) else sentence))
    return word_lists


def _distinct_pairs(first: list[list[str]], second: list[list[str]]) -> list[list[list[str]]]:
    if len(first) != len(second):
        raise InputError(f"There are {len(first)} sentences but {len(second)} translations. Give one for each.")
    is_repeat = np.any([pd.Series(list(map(reading_key, side))).duplicated() for side in (first, second)], axis=0)
    kept = np.flatnonzero(~is_repeat)
    if len(kept) < 3:
        raise InputError("Similarity needs at least three distinct pairs, and hundreds to mean much. Give more.")
    return [[side[place] for place in kept] for side in (first, second)]


def _centred(vectors: np.ndarray) -> np.ndarray:
    return vectors - vectors.mean(axis=0, dtype=float)


def _unit_rows(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def _retrieved(first: Any, second: Any) -> np.ndarray:
    """[sentence]: the mean over both directions of whether it is found. One of n that tie counts as 1 / n."""
    directions = []
    for queries, candidates in ((first, second), (second, first)):
        shares = []
        for start in range(0, queries.shape[0], _QUERIES_AT_ONCE):
            cosines = queries[start : start + _QUERIES_AT_ONCE] @ candidates.T  # [query, sentence]
            cosines = cosines.toarray() if sparse.issparse(cosines) else cosines
            is_nearest = cosines >= cosines.max(axis=1, keepdims=True) - _TIE
            shares.append(is_nearest.diagonal(start) / is_nearest.sum(axis=1))
        directions.append(np.concatenate(shares))
    return np.mean(directions, axis=0)


def _cka(x: np.ndarray, y: np.ndarray) -> float:
    scale = np.linalg.norm(x.T @ x) * np.linalg.norm(y.T @ y)
    return float(np.linalg.norm(x.T @ y) ** 2 / scale) if scale > 0 else np.nan


def _subword_vectors(model: BatchedEncoder, sides: list[list[list[str]]]) -> tuple[Any, Any]:
    """Sparse rows of length 1 for each side, `[sentence, subword]`."""
    from sklearn.feature_extraction.text import TfidfVectorizer  # This import is slow.

    def subword_ids(words: list[str]) -> list[int]:
        pieces = model.segment(words)
        return [token for token, word in zip(pieces.ids, pieces.word_ids, strict=True) if word != SPECIAL]

    first, second = sides
    vectors = TfidfVectorizer(analyzer=subword_ids).fit_transform(first + second)
    return vectors[: len(first)], vectors[len(first) :]
