"""A baseline that shows how far the hypothesis alone gives the label away (Gururangan et al. 2018).

It is naive Bayes over the terms of the hypothesis, which are its words and its pairs of neighbouring words:

    predicted = argmax over labels y of  log P(y) + sum over terms t of log P(t | y)
"""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd

from polyprobe.checks import check_table, check_text
from polyprobe.data.nli_pairs import LABELS, labelled
from polyprobe.errors import InputError
from polyprobe.text.casing import lower
from polyprobe.text.words import WORD


def hypothesis_only(train: pd.DataFrame, test: pd.DataFrame, language: str = "en") -> pd.DataFrame:
    """Predict each test pair's label from its hypothesis alone, by naive Bayes with add-one smoothing.

    The features are the hypothesis's words and word pairs, which in a script without spaces are letters and their
    pairs. The method has no setting to choose. A BERT that saw only hypotheses would do somewhat better.

    Args:
        train: Pairs with `premise`, `hypothesis` and `label`. Those with no gold label or an empty sentence are unused.
        test: Pairs with `hypothesis`. Terms that training never saw are ignored.
        language: The language's code. It decides how text is lower-cased, which matters for Turkish I and İ.

    Returns:
        `test` with the further column `predicted`.

    Raises:
        InputError: No training pair is usable, or a label is not entailment, neutral or contradiction.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> train = pd.DataFrame({"premise": "A dog runs.", "hypothesis": ["Nobody moves.", "It moves."]})
        >>> train["label"] = ["contradiction", "entailment"]
        >>> nli.hypothesis_only(train, pd.DataFrame({"hypothesis": ["Nobody sings."]})).predicted.tolist()
        ['contradiction']
    """
    check_table(train, "train", ["hypothesis", "label"])
    check_table(test, "test", ["hypothesis"], may_be_empty=True)
    check_text(language=language)
    train, _ = labelled(train)
    if train.empty or not set(train.label) <= set(LABELS):
        raise InputError(f"The training pairs have the labels {sorted(set(train.label))}. Give {', '.join(LABELS)}.")

    row_of_term, counts = _smoothed_counts(train, language)
    log_likelihoods = np.log(counts / counts.sum(axis=0))  # [term, label]
    with np.errstate(divide="ignore"):  # a label that training lacks gets log 0, and is never predicted
        log_prior = np.log([(train.label == label).mean() for label in LABELS])

    predicted = []
    for hypothesis in test.hypothesis:
        rows = [row_of_term[term] for term in terms(hypothesis, language) if term in row_of_term]
        scores = log_prior + log_likelihoods[rows].sum(axis=0)  # [label]
        predicted.append(LABELS[scores.argmax()])
    return test.assign(predicted=predicted)


def terms(text: str, language: str) -> list[str]:
    """Return the lower-cased words of a text, and then each pair of neighbouring words."""
    words = WORD.findall(lower(text, language))
    word_pairs = [f"{first} {second}" for first, second in pairwise(words)]
    return words + word_pairs


def _smoothed_counts(train: pd.DataFrame, language: str) -> tuple[dict[str, int], np.ndarray]:
    """Return each term's row number, and the table `[term, label]` of its occurrences with each label, plus one."""
    counts = {label: Counter[str]() for label in LABELS}
    for hypothesis, label in zip(train.hypothesis, train.label, strict=True):
        counts[label].update(terms(hypothesis, language))

    vocabulary = sorted(set().union(*counts.values()))
    table = np.ones((len(vocabulary), len(LABELS)))
    for column, label in enumerate(LABELS):
        table[:, column] += [counts[label][term] for term in vocabulary]
    return {term: row for row, term in enumerate(vocabulary)}, table
