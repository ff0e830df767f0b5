"""Find negation in a text, and ask whether a tokenizer can see the Turkish negation suffix -mA (Budur §4.3.3).

Turkish negates a verb inside the word: geldi is "came" and gel-me-di is "did not come". The A of -mA stands for a
vowel that follows vowel harmony. The parser Zemberek finds that suffix.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd
import regex

from polyprobe.checks import checked_list
from polyprobe.errors import InputError
from polyprobe.text.casing import lower
from polyprobe.text.morphology.negation import is_negative, negation_suffix
from polyprobe.text.morphology.stemmer import is_installed, require_parser
from polyprobe.text.words import WORD_WITH_APOSTROPHES

# For each language, a pattern that matches a whole lower-cased negative word.
_NEGATIVE_WORDS = {
    "en": r"not|no|never|nobody|nothing|none|nowhere|neither|nor|cannot|\w+n['’]t",
    "tr": r"değil\w*|yok\w*|hiç\w*|asla|hayır|kimse\w*|ne",
    "de": r"nicht\w*|kein\w*|nie|niemals|niemand\w*|nirgend\w*|nein|weder|ohne",
    "fr": r"ne|n['’]\w+|pas|non|jamais|rien|aucun\w*|sans",
    "it": r"non|no|mai|niente|nulla|nessun\w*|né|senza",
    "es": r"no|nunca|nada|nadie|ning[uú]n\w*|ni|sin|tampoco",
}
_PARSER = "zemberek"
_SPLIT_COLUMNS = ["word", "count", "pieces", "starts_piece", "own_piece", "cuts_elsewhere", "excess"]


def can_find_negation(language: str) -> bool:
    return is_installed(_PARSER) if language == "tr" else language in _NEGATIVE_WORDS


def has_negation(text: str, language: str) -> bool | None:
    """Say whether a text holds a negative word or, in Turkish, a word with a negative suffix.

    The answer is None for a language with no list of negative words, and for Turkish without its parser.
    """
    if not can_find_negation(language):
        return None
    words = WORD_WITH_APOSTROPHES.findall(text)
    if any(regex.fullmatch(_NEGATIVE_WORDS[language], lower(word, language)) for word in words):
        return True
    return language == "tr" and any(map(is_negative, words))


def encode_pieces(tokenizer: Any, text: str) -> Any:
    """Return the `tokenizers.Encoding` of a text, with its `tokens` and `offsets`, and without special tokens."""
    return _backend_of(tokenizer).encode(text, add_special_tokens=False)


def _backend_of(tokenizer: Any) -> Any:
    """Return the `tokenizers.Tokenizer` that a transformers tokenizer wraps. A bare one is returned as it is."""
    return getattr(tokenizer, "backend_tokenizer", tokenizer)


def negation_splits(sentences: Iterable[str], tokenizer: Any) -> pd.DataFrame:
    """Show whether a tokenizer cuts negated Turkish verbs at their negation suffix.

    Args:
        sentences: Turkish sentences. Their negated verbs are found by the parser Zemberek.
        tokenizer: A `tokenizers.Tokenizer`, or a transformers tokenizer that wraps one.

    Returns:
        A row for each distinct negated verb, the most frequent first, with these columns.

        - `word` and `count`: the verb, and how often it occurs.
        - `pieces`: its subwords, with spaces between them.
        - `starts_piece`: whether a subword begins where the suffix does.
        - `own_piece`: whether that subword is the suffix alone.
        - `cuts_elsewhere`: the share of the word's other places between two letters at which a subword begins.
        - `excess`: `starts_piece`, as 1 or 0, minus that share. Above 0, the tokenizer favours the suffix's start over
          other places. One that cuts everywhere has an excess of 0.

    Raises:
        InputError: `sentences` is one string, or the tokenizer gives no offsets.
        NotAvailable: Zemberek is not installed.

    Examples:
        >>> from tokenizers import Tokenizer, models
        >>> from polyprobe import nli
        >>> tokenizer = Tokenizer(models.WordPiece({"gel": 0, "##me": 1, "##di": 2, "[UNK]": 3}))
        >>> splits = nli.negation_splits(["Otobüs gelmedi."], tokenizer)
        >>> splits[["pieces", "own_piece", "cuts_elsewhere", "excess"]]
                  pieces  own_piece  cuts_elsewhere  excess
        0  gel ##me ##di       True             0.2     0.8
    """
    sentences = checked_list(sentences, str, "sentences", "strings")
    backend = _backend_of(tokenizer)
    if not hasattr(backend, "pre_tokenizer"):
        raise InputError("Give a tokenizer with offsets, such as transformers.AutoTokenizer.from_pretrained(name).")

    require_parser(_PARSER, url=None)
    counts = Counter(word for sentence in sentences for word in WORD_WITH_APOSTROPHES.findall(sentence))
    rows = []
    for word, count in counts.most_common():
        suffix = negation_suffix(word)
        if suffix:
            rows.append({"word": word, "count": count, **_split_verb(word, suffix, backend)})
    return pd.DataFrame(rows, columns=_SPLIT_COLUMNS)


def _split_verb(word: str, suffix: tuple[int, int], backend: Any) -> dict[str, Any]:
    # Inside a sentence a word follows a space, which a byte-level tokenizer takes into its first piece.
    space = " " if backend.pre_tokenizer else ""
    encoding = encode_pieces(backend, space + word)
    piece_spans = [(start - len(space), end - len(space)) for start, end in encoding.offsets]
    cuts = {start for start, _ in piece_spans if 0 < start < len(word)}

    suffix_start = suffix[0]
    starts_piece = suffix_start in cuts
    other_places = len(word) - 2  # n letters have n - 1 places between them, and one of those is the suffix's
    cuts_elsewhere = len(cuts - {suffix_start}) / other_places
    return {
        "pieces": " ".join(encoding.tokens),
        "starts_piece": starts_piece,
        "own_piece": suffix in piece_spans,
        "cuts_elsewhere": cuts_elsewhere,
        "excess": int(starts_piece) - cuts_elsewhere,
    }
