"""Count the tokens and the vocabulary of an NLI data set, as in Budur's Table 2."""

from collections import Counter

import pandas as pd
import regex

from polyprobe.checks import check_table, check_text
from polyprobe.text.words import is_letters, split_at_word_ends

# A full stop or a comma, and what stands for them in other scripts, such as the danda of Hindi.
_STOP = regex.compile(r"[.,]|[\p{Terminal_Punctuation}--\p{ASCII}]", regex.VERSION1)
_LEAF = regex.compile(r"\([^ ()]+ ([^()]+)\)")  # the word in a parse's "(TAG word)"


def corpus_statistics(pairs: pd.DataFrame, language: str) -> dict[str, int]:
    """Count tokens and vocabulary by the rule that reproduces the paper's Table 2.

    Each distinct premise counts once, and every hypothesis counts, with or without a gold label. English tokens are
    the leaves of the file's parses, or NLTK's tokens where there is no parse. Other languages are split at spaces, full
    stops and commas. Only wholly alphabetic tokens count. In a script without spaces, each letter is a token.

    Args:
        pairs: Pairs with `premise` and `hypothesis`, and optionally SNLI's `sentence1_parse` and `sentence2_parse`.
        language: The language's code, such as "en" or "tr".

    Returns:
        The number of `tokens`, of distinct tokens (`vocab_cased`), and of distinct lower-cased ones (`vocab_uncased`).
        As in the paper, lower case is Python's `lower`, which is wrong for Turkish I and İ.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> pairs = pd.DataFrame({"premise": "Kedi uyuyor.", "hypothesis": ["Bir kedi var.", "Kedi yok."]})
        >>> nli.corpus_statistics(pairs, "tr")
        {'tokens': 7, 'vocab_cased': 6, 'vocab_uncased': 5}
    """
    check_table(pairs, "pairs", ["premise", "hypothesis"], may_be_empty=True)
    check_text(language=language)
    premise_counts = _count_words(pairs.drop_duplicates("premise"), "premise", "sentence1_parse", language)
    hypothesis_counts = _count_words(pairs, "hypothesis", "sentence2_parse", language)
    counts = premise_counts + hypothesis_counts
    return {
        "tokens": counts.total(),
        "vocab_cased": len(counts),
        "vocab_uncased": len({token.lower() for token in counts}),
    }


def _count_words(pairs: pd.DataFrame, text_column: str, parse_column: str, language: str) -> Counter[str]:
    parses = pairs.get(parse_column, [None] * len(pairs))
    counts: Counter[str] = Counter()
    for sentence, parse in zip(pairs[text_column], parses, strict=True):
        counts.update(token for token in _tokenize(sentence, parse, language) if is_letters(token))
    return counts


def _tokenize(sentence: str, parse: object, language: str) -> list[str]:
    if language != "en":
        return split_at_word_ends(_STOP.sub(" ", sentence))
    if isinstance(parse, str):
        return _LEAF.findall(parse)
    from nltk.tokenize import NLTKWordTokenizer  # imported late, because it takes a second

    return NLTKWordTokenizer().tokenize(sentence)
