"""Letter case: lowering by a language's own rules, and truecasing as Moses does it.

Truecasing gives a sentence's first word the case that it usually has elsewhere, so that a model sees `The` and `the`
as one word while `Rome` keeps its capital. `Truecaser` does this, and `detruecase` restores the opening capitals.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from polyprobe.checks import check_text

# In these languages, i and İ are one letter, and ı and I are another.
_DOTTED_I_LANGUAGES = ("tr", "tur", "turkish", "az", "aze", "azerbaijani")
_SENTENCE_ENDS = frozenset(".:?!")
_OPENING_MARKS = frozenset(["``", "''", "`", *"([\"'“”„‘’‚«»¿¡"])  # these may stand before a sentence's first word


def lower(string: str, language: str) -> str:
    """Lower-case text by the rules of its language.

    In Turkish and Azerbaijani, I becomes ı and İ becomes i. Python's `str.lower` gets both wrong.

    Args:
        string: The text.
        language: Its language, as a code or a name: `"tr"`, `"tr-TR"`, `"tur_Latn"` and `"Turkish"` are the same.

    Returns:
        The text in lower case, with its accents composed (NFC).

    Examples:
        >>> from polyprobe import text
        >>> text.lower("ILIK İNCİR", "tr")
        'ılık incir'
        >>> text.lower("IRIS", "en")
        'iris'
    """
    check_text(string=string, language=language)
    string = unicodedata.normalize("NFC", string)
    if _has_dotted_i(language):
        string = string.replace("I", "ı").replace("İ", "i")
    return string.lower()


def capitalise(word: str, language: str) -> str:
    """Make the first letter a capital. Unlike `str.capitalize`, this leaves the rest, so that acronyms survive."""
    if _has_dotted_i(language) and word.startswith("i"):
        return "İ" + word[1:]
    return word[:1].title() + word[1:]


def _has_dotted_i(language: str) -> bool:
    without_region_or_script = language.replace("_", "-").split("-")[0]
    return without_region_or_script.lower() in _DOTTED_I_LANGUAGES


def _mark_sentence_starts(words: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Yield each word with whether it starts a sentence. After an opening quote or bracket, the next word does too."""
    is_start = True
    for word in words:
        yield word, is_start
        if word in _SENTENCE_ENDS:
            is_start = True
        elif word not in _OPENING_MARKS:
            is_start = False


def detruecase(words: Sequence[str], language: str) -> list[str]:
    """Give a capital to each word that starts a sentence."""
    return [capitalise(word, language) if is_start else word for word, is_start in _mark_sentence_starts(words)]


class Truecaser:
    """The rules of Moses' truecase.perl, on words that are already split.

    sacremoses' port splits its input again at `<` and `>`, which would break the alignment with a treebank.

    Args:
        forms: The spellings that were seen inside sentences, commonest first.
        language: Their language, which decides how they are lower-cased.
    """

    def __init__(self, forms: Sequence[str], language: str) -> None:
        self.forms = list(forms)
        self.language = language
        self._known_forms = set(forms)
        self._commonest_form: dict[str, str] = {}  # by the word in lower case
        for form in forms:
            self._commonest_form.setdefault(lower(form, language), form)

    @classmethod
    def train(cls, sentences: Iterable[Sequence[str]], language: str) -> "Truecaser":
        """Count each spelling, except at a sentence's start, where a capital says nothing about the word."""
        counts: Counter[str] = Counter()
        for words in sentences:
            counts.update(word for word, is_start in _mark_sentence_starts(words) if not is_start)
        forms_with_case = [form for form, _ in counts.most_common() if form.lower() != form.upper()]
        return cls(forms_with_case, language)

    def __call__(self, words: Sequence[str]) -> list[str]:
        """Give each word its commonest spelling, unless it stands inside a sentence in a spelling seen there before.

        A word that was never seen in any spelling stays as it is.
        """
        truecased = []
        for word, is_start in _mark_sentence_starts(words):
            if word in self._known_forms and not is_start:
                truecased.append(word)
            else:
                truecased.append(self._commonest_form.get(lower(word, self.language), word))
        return truecased
