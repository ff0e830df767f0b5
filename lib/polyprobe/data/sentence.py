"""`Sentence` holds a sentence's words with their tags and trees, and checks that those fit together.

The functions beside it work on its dependency heads, and turn it into what an encoder reads.
"""

from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, field
from numbers import Integral

from polyprobe.checks import check_type, checked_list
from polyprobe.data.phrase_trees import Span
from polyprobe.errors import InputError
from polyprobe.text.written import Offsets, Written, find_offsets, written_with_spaces

_ROOT = 0  # the head of the word that depends on no other
_NO_DEPTH = -1  # the depth of a word whose heads never lead to the root


@dataclass(frozen=True)
class Sentence:
    """A sentence with its dependency tree and, if it has one, its phrase tree.

    Two sentences are equal if their words, tags, heads, spans and lemmas are.

    Args:
        words: The words, with each punctuation mark as a word of its own.
        upos: Each word's Universal Dependencies tag, such as "NOUN" or "PUNCT".
        heads: For each word, the number of the word that it depends on. Words count from 1, and 0 is the root.
            None means that there is no dependency tree, so the sentence serves only for word tasks.
        spans: The phrases of two or more words as (first, last), counted from 0 and inclusive. None means that there
            is no phrase tree.
        xpos: Each word's tag in the treebank's own tag set, such as Penn's "NNS".
        lemmas: Each word's dictionary form.
        text: The sentence as it was written, which is what a Hugging Face model reads. Without it, the words have
            spaces between them. It is not used once the words have been changed so that it no longer spells them.
        offsets: Each word's (start, end) in `text`. If they are left out, the words are searched for.
        id: The treebank's name for the sentence. Translations of one sentence may share it.
        deprels: Each word's relation to its head, such as "nsubj" or "obl:tmod".
        feats: Each word's features, such as `{"Case": "Ine", "Number": "Sing"}`.
        language: The code of its language, such as "fi". A model such as NLLB is told it.

    Raises:
        InputError: If the lists differ in length, the heads do not form one tree, a span lies outside the sentence,
            or the words are not in the text.

    Examples:
        >>> from polyprobe import data
        >>> sentence = data.Sentence(["Old", "dogs", "bark"], ["ADJ", "NOUN", "VERB"], heads=[2, 3, 0])
        >>> sentence.words[sentence.heads[0] - 1]  # the word that "Old" depends on
        'dogs'
    """

    words: list[str]
    upos: list[str]
    heads: list[int] | None
    spans: frozenset[Span] | None = None
    xpos: list[str] | None = None
    lemmas: list[str] | None = None
    text: str | None = field(default=None, compare=False)
    offsets: Offsets | None = field(default=None, compare=False)
    id: str | None = field(default=None, compare=False)
    deprels: list[str] | None = field(default=None, compare=False)
    feats: list[dict[str, str]] | None = field(default=None, compare=False)
    language: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.words, str) or not isinstance(self.words, Sized) or len(self.words) == 0:
            raise InputError("Give a Sentence its words as a list: ['Dogs', 'bark'].")
        problem = _find_problem(self)
        if problem:
            text = " ".join(map(str, self.words))
            raise InputError(f"The sentence {text!r:.80}: {problem}")


def _find_problem(sentence: Sentence) -> str | None:
    """The first thing that is wrong with a sentence, followed by its remedy. None if the sentence is sound."""
    count = len(sentence.words)
    if not all(isinstance(word, str) and word.strip() for word in sentence.words):
        return "a word is empty, or is not text. Fill in its form."
    for name in ("upos", "heads", "xpos", "lemmas", "deprels", "feats"):
        values = getattr(sentence, name)
        if not isinstance(values, Sized | None):
            return f"its {name} are no list. Give one for each word."
        if values is not None and len(values) != count:
            return f"it has {count} words but {len(values)} {name}. Give one for each word."

    heads = sentence.heads
    if heads is not None and not all(isinstance(head, Integral) and 0 <= head <= count for head in heads):
        return f"its heads are {list(heads)}. Give whole numbers: the words count from 1, and 0 is the root."
    if heads is not None and not is_tree(heads):
        return "the heads do not form a tree. Give it one root and no cycle: the words count from 1, and 0 is the root."
    if sentence.spans is not None:
        checked_list(sentence.spans, tuple | list, "spans", "pairs (first, last)")
    if sentence.spans and not all(0 <= first <= last < count for first, last in sentence.spans):
        return f"a span lies outside its {count} words. Give (first, last), counted from 0 and inclusive."

    check_type(sentence.text, str | None, "text", "a string")
    if sentence.text is not None and not sentence.offsets and not find_offsets(sentence.words, sentence.text):
        return "its words are not in its text. Give each word's (start, end) in the text as `offsets`."
    return None


def heads_of(sentence: Sentence) -> list[int]:
    """Return the heads, for whatever needs a dependency tree."""
    if sentence.heads is None:
        raise InputError(
            f"The sentence {' '.join(sentence.words)!r:.80} has no dependency tree, which this needs. Give a treebank "
            "whose HEAD column is filled in. Word tasks such as upos work without it."
        )
    return sentence.heads


def is_tree(heads: Sequence[int]) -> bool:
    """Whether exactly one word is the root, and the heads of all other words lead to it."""
    return list(heads).count(_ROOT) == 1 and _NO_DEPTH not in depths(heads)


def depths(heads: Sequence[int]) -> list[int]:
    """For each word, the number of edges between it and the root word, or -1 if its heads never lead there."""
    dependents_of: list[list[int]] = [[] for _ in range(len(heads) + 1)]  # by word number, where 0 is the root
    for word, head in enumerate(heads, start=1):
        dependents_of[head].append(word)

    word_depths = [_NO_DEPTH] * len(heads)
    depth = 0
    words_at_depth = dependents_of[_ROOT]
    while words_at_depth:
        words_below = []
        for word in words_at_depth:
            word_depths[word - 1] = depth
            words_below += dependents_of[word]
        words_at_depth = words_below
        depth += 1
    return word_depths


def words_with_text(sentence: Sentence) -> Written:
    """What an encoder is given: the words, with the text that they stand in.

    That is the sentence's own text if it has one that still spells its words, and otherwise the words with spaces.
    """
    if sentence.text is not None:
        offsets = sentence.offsets or find_offsets(sentence.words, sentence.text)
        if offsets and text_spells_words(sentence.text, offsets, sentence.words):
            return Written(sentence.words, sentence.text, offsets, sentence.language)
    return written_with_spaces(sentence.words, language=sentence.language)


def text_spells_words(text: str, offsets: Offsets, words: Sequence[str]) -> bool:
    """Whether each word stands at its offsets, or shares them with another, as `in` and `dem` share German `im`."""
    if len(offsets) != len(words):
        return False
    word_count_at = Counter((start, end) for start, end in offsets)
    for word, (start, end) in zip(words, offsets, strict=True):
        if text[start:end] != word and word_count_at[start, end] == 1:
            return False
    return True


def checked_sentences(sentences: Iterable[Sentence], name: str) -> list[Sentence]:
    """Return a user's argument as a list of at least one Sentence, or raise an error that calls it by its `name`."""
    remedy = "Give a list of data.Sentence, as data.read_treebank(path) returns."
    if not isinstance(sentences, Iterable) or isinstance(sentences, str):
        raise InputError(f"`{name}` is a {type(sentences).__name__}. {remedy}")
    items = list(sentences)
    if not items:
        raise InputError(f"There are no sentences in `{name}`. {remedy}")
    for item in items:
        if not isinstance(item, Sentence):
            raise InputError(f"`{name}` holds a {type(item).__name__}, which has no tree. {remedy}")
    return items


def checked_trees(sentences: Iterable[Sentence], name: str) -> list[Sentence]:
    """As `checked_sentences`, where each must have a dependency tree."""
    items = checked_sentences(sentences, name)
    for sentence in items:
        heads_of(sentence)
    return items
