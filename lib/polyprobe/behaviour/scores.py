"""A sentence's log-probability, and whether a model prefers the good sentence of a minimal pair."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from polyprobe.behaviour._queries import (
    MASKED_WORD,
    Text,
    open_model,
    pair_queries,
    pieces_of,
    scored_tokens,
    sentence_queries,
    word_positions,
)
from polyprobe.checks import check_table, check_type, checked_list
from polyprobe.encoders.edits import Edit
from polyprobe.encoders.language_model import LanguageModel
from polyprobe.encoders.protocol import Encoder
from polyprobe.errors import InputError
from polyprobe.probes.intervals import accuracy_interval, balanced


class TokenScore(NamedTuple):
    token: str
    score: float


class PairScores(NamedTuple):
    """The first row of each score is the model's as it is, and each further one is that under an edit."""

    good: np.ndarray  # [1 + edit, pair]
    bad: np.ndarray
    tokens: np.ndarray  # [2, pair]: how many were scored in the good sentence, and in the bad one


def log_probability(
    encoder: Encoder,
    texts: Iterable[str],
    method: str | None = None,
    *,
    sources: Iterable[str] | None = None,
    language: str | None = None,
) -> np.ndarray:
    """Score sentences: Σₜ log p(token t | what the method shows the model), in nats.

    The text is read as it is, with no space or end token added. A causal model gets one opening token, so that the
    first word is scored too. Every subword counts. Up to rounding, a score does not depend on the other texts.

    Args:
        encoder: A model from `encoders.load` that has its language-model head, or a translator.
        texts: One sentence in each string.
        method: By default, the first of these that suits the model:
            - `causal`: each token is predicted from those before it
            - `pll-word-l2r`: each token is masked in turn, with the later pieces of its word (Kauf and Ivanova 2023)
            - `pll`: each token is masked alone (Salazar et al. 2020). A word's pieces then give each other away.
            - `translation`: each token, and the end, is predicted from the source and the tokens before it
        sources: For a translator, the sentence that each text is a translation of.
        language: That of the texts. A translator with several targets needs it, and so does XLM.

    Returns:
        The sum for each text, `[text]`.

    Raises:
        InputError: If a text is empty or too long, or the model has no trained head or cannot do the method.

    Examples:
        >>> from polyprobe import behaviour, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> scores = behaviour.log_probability(bert, ["The dog sleeps.", "Sleeps. dog The"])
        >>> bool(0 > scores[0] > scores[1])
        True
    """
    strings = checked_list(texts, str, "texts", "strings")
    given_sources = [None] * len(strings) if sources is None else checked_list(sources, str, "sources", "strings")
    check_type(language, str | None, "language", "a code such as 'de'")
    if len(given_sources) != len(strings):
        raise InputError(f"There are {len(strings)} texts but {len(given_sources)} sources. Give one for each.")
    if method == MASKED_WORD:
        raise InputError(f"'{MASKED_WORD}' scores the word in which two sentences differ. Use behaviour.minimal_pairs.")
    sentences = []
    for number, (text, source) in enumerate(zip(strings, given_sources, strict=True), start=1):
        if not text.strip():
            raise InputError(f"Text {number} is empty. Remove it.")
        sentences.append(Text(number, text, source, language))
    model, method = open_model(encoder, method)
    items = ([sentence_queries(model, text, method)] for text in sentences)
    return np.array([tokens[0].sum() for [tokens] in scored_tokens(model, items)])


def minimal_pairs(encoder: Encoder, pairs: pd.DataFrame, method: str | None = None) -> pd.DataFrame:
    """Score both sentences of each pair. The model is right if the good one scores higher, and a tie is not right.

    Args:
        encoder: As for `log_probability`. It may be edited.
        pairs: A table with the columns `good` and `bad`, as from `data.read_minimal_pairs` or `data.agreement_pairs`.
            A translator also needs each pair's `source`, and with several targets its `language`.
        method: One of those of `log_probability`, or `masked-word`. That masks and scores only the word that differs,
            and fills its pieces from left to right (Goldberg 2019). If several differ, it takes all from the first to
            the last. It is many times as fast as the other methods for masked models.

    Returns:
        The pairs with every column kept, and with `good_score`, `bad_score`, `correct` and the `method`. `good_tokens`
        and `bad_tokens` count what was scored. Two rules that need no model stand beside `correct`: `chance`, and
        `fewer_tokens`, which is 1 if the good sentence has fewer, 0 if it has more, and otherwise 0.5. The table goes
        into `accuracy` and `probes.compare`.

    Raises:
        InputError: If two sentences of a pair are equal, or as for `log_probability`.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import behaviour, studies
        >>> bert = studies.your_model(studies.load("quick")).encoder
        >>> pairs = pd.DataFrame({"good": ["The dog sleeps."], "bad": ["Sleeps. dog The"]})
        >>> behaviour.minimal_pairs(bert, pairs)[["correct", "method"]]
           correct        method
        0     True  pll-word-l2r
    """
    texts = texts_of_pairs(pairs)
    model, method = open_model(encoder, method)
    scores = score_pairs(model, texts, method)
    good_tokens, bad_tokens = scores.tokens
    return pairs.assign(
        good_score=scores.good[0],
        bad_score=scores.bad[0],
        correct=scores.good[0] > scores.bad[0],
        method=method,
        good_tokens=good_tokens,
        bad_tokens=bad_tokens,
        chance=0.5,
        fewer_tokens=(1 + np.sign(bad_tokens - good_tokens)) / 2,
    )


def accuracy(scored: pd.DataFrame, by: str | Sequence[str] | None = "paradigm") -> pd.DataFrame:
    """Sum up the result of `minimal_pairs`, beside the rules that need no model.

    If the pairs have a `value`, such as Sing and Plur, each value has the same weight, however many pairs it has.
    Otherwise a model that always prefers the singular would look good.

    Args:
        scored: A table from `minimal_pairs`.
        by: The columns whose values get a row each. With None, or with no `paradigm`, all pairs share one row.

    Returns:
        For each group and `method`, the number of `pairs`, and the `accuracy` with its 95% interval `low` to `high`.
        Pairs with the same good sentence are resampled together. Beside it stand `chance`, the accuracy of the rule
        that the `fewer_tokens` win, and the model's `equal_length_accuracy` on the `equal_length_pairs`, where that
        rule says nothing.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import behaviour
        >>> scored = pd.DataFrame({"good": list("abcd"), "value": ["Sing"] * 3 + ["Plur"], "method": "causal"})
        >>> scored = scored.assign(correct=scored.value == "Sing", fewer_tokens=0.5)
        >>> behaviour.accuracy(scored)[["pairs", "accuracy"]]
           pairs  accuracy
        0      4       0.5
    """
    check_table(scored, "scored", ["good", "correct", "method", "fewer_tokens"])
    has_groups = by is not None and (by != "paradigm" or by in scored)
    columns = ([by] if isinstance(by, str) else list(by or [])) if has_groups else []
    check_table(scored, "scored", columns)
    columns = list(dict.fromkeys([*columns, "method"]))
    rows = []
    for names, pairs in scored.groupby(columns, sort=False, dropna=False):
        is_right = balanced(pairs.correct, pairs)
        low, high = accuracy_interval(is_right, pairs.good)
        equal = pairs[pairs.fewer_tokens == 0.5]
        row = dict(zip(columns, names, strict=True))
        row |= {"pairs": len(pairs), "accuracy": is_right.mean(), "low": max(low, 0), "high": min(high, 1)}
        row |= {"chance": 0.5, "fewer_tokens": balanced(pairs.fewer_tokens, pairs).mean()}
        row["equal_length_pairs"] = len(equal)
        row["equal_length_accuracy"] = balanced(equal.correct, equal).mean() if len(equal) else np.nan
        rows.append(row)
    return pd.DataFrame(rows)


def score_pairs(
    model: LanguageModel, texts: Sequence[tuple[Text, Text]], method: str, edits: Sequence[Edit] = ()
) -> PairScores:
    items = (pair_queries(model, good, bad, method) for good, bad in texts)
    sums = []
    counts = []
    for pair in scored_tokens(model, items, edits):
        sums.append([tokens.sum(axis=1) for tokens in pair])
        counts.append([tokens.shape[1] for tokens in pair])
    good, bad = np.transpose(sums, (1, 2, 0))  # from [pair, 2, 1 + edit]
    return PairScores(good, bad, np.transpose(counts))


def token_scores(encoder: Encoder, text: str) -> list[TokenScore]:
    """Each token of a sentence with its log-probability, by the model's default method."""
    model, method = open_model(encoder, None)
    sentence = Text(1, text)
    [[scores]] = scored_tokens(model, [[sentence_queries(model, sentence, method)]])
    pieces = pieces_of(model, sentence)
    tokens = [pieces.tokens[position] for position in word_positions(pieces)]
    return list(map(TokenScore, tokens, scores[0].tolist()))


def texts_of_pairs(pairs: pd.DataFrame) -> list[tuple[Text, Text]]:
    """Check a user's table, and return each row's good and bad sentence."""
    check_table(pairs, "pairs", ["good", "bad"])
    texts = []
    columns = pairs.filter(["good", "bad", "source", "language", "subject_start", "subject_end"])
    for number, row in enumerate(columns.to_dict("records"), start=1):
        good, bad = row["good"], row["bad"]
        if not all(isinstance(text, str) and text.strip() for text in (good, bad)):
            raise InputError(f"A sentence of pair {number} is empty or no text. Fill it in, or remove the pair.")
        if good.split() == bad.split():
            raise InputError(f"The two sentences of pair {number} are equal: {good!r:.60}. Correct or remove it.")
        source, language = (row[name] if isinstance(row.get(name), str) else None for name in ("source", "language"))
        in_good, in_bad = _subject_spans(number, row)
        texts.append((Text(number, good, source, language, in_good), Text(number, bad, source, language, in_bad)))
    return texts


def _subject_spans(number: int, row: dict[Any, Any]) -> Sequence[tuple[int, int] | None]:
    """Where the subject stands in each sentence. The table gives its place in the good one."""
    cells = [row.get(name) for name in ("subject_start", "subject_end")]
    places = pd.to_numeric(pd.Series(cells), errors="coerce") if cells[0] is not None else None
    if places is None or places.isna().all():
        return None, None
    good, bad = row["good"], row["bad"]
    start, end = map(int, places.fillna(-1))
    shift = 0 if good[:end] == bad[:end] else len(bad) - len(good)  # The sentences may differ before the subject.
    if not 0 <= start < end <= len(good) or good[start:end] != bad[start + shift : end + shift]:
        raise InputError(
            f"The subject of pair {number}, from character {cells[0]} to {cells[1]}, is not in both sentences. Correct "
            "subject_start and subject_end, or drop those columns."
        )
    return (start, end), (start + shift, end + shift)
