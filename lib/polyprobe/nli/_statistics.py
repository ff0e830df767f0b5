"""Table 2."""

import re
from collections import Counter

import pandas as pd

_LEAF = re.compile(r"\([^ ()]+ ([^()]+)\)")


def _tokens(sentence: str, parse: object, language: str) -> list[str]:
    if language != "en":
        return sentence.replace(".", " ").replace(",", " ").split()
    if isinstance(parse, str):
        return _LEAF.findall(parse)
    from nltk.tokenize import NLTKWordTokenizer  # takes a second to import

    return NLTKWordTokenizer().tokenize(sentence)


def corpus_statistics(pairs: pd.DataFrame, language: str) -> dict[str, int]:
    """tokens, vocab_cased and vocab_uncased, by the rule that reproduces the paper's Table 2.

    Each distinct premise counts once and every hypothesis, with or without a gold label. English tokens are the
    leaves of the file's parses, or else NLTK's; other text is split at spaces, stops and commas. Only wholly
    alphabetic tokens count. As in the paper, uncased means Python's `lower`, which is wrong for Turkish I and İ.
    """
    counts: Counter[str] = Counter()
    for rows, text, parse in (
        (pairs.drop_duplicates("premise"), "premise", "sentence1_parse"),
        (pairs, "hypothesis", "sentence2_parse"),
    ):
        for sentence, tree in zip(rows[text], rows.get(parse, [None] * len(rows)), strict=True):
            counts.update(token for token in _tokens(sentence, tree, language) if token.isalpha())
    return {
        "tokens": counts.total(),
        "vocab_cased": len(counts),
        "vocab_uncased": len({token.lower() for token in counts}),
    }
