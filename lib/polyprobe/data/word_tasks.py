"""Make a word task from a treebank: a row for each word that has a label. `word_rows` describes the table."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from polyprobe.data.probing_tasks import SPLITS
from polyprobe.data.sentence import Sentence, checked_sentences, words_with_text
from polyprobe.data.word_rows import sentence_columns
from polyprobe.errors import InputError

Labeller = Callable[[Sentence, int], Any]  # from a sentence and a word's index to its label, or None

_NO_VALUE = "_"  # CoNLL-U's mark for an empty field
_COLUMNS = ["split", "label", "sentence", "index", "word", "lemma", "sentence_id", "text", "offsets", "language"]


def word_task(
    label: str | Labeller,
    train: Sequence[Sentence] | None = None,
    dev: Sequence[Sentence] | None = None,
    test: Sequence[Sentence] | None = None,
    *,
    lemmas_apart: bool = False,
) -> pd.DataFrame:
    """Make a task in which each word is classified by its part of speech, its relation or one of its features.

    A word that lacks the label, as an adverb lacks Case, is left out. Values are taken as they are written, so
    `obl:tmod` and `Plur,Sing` are labels of their own. No label is dropped for being rare.

    Args:
        label: "upos", "deprel", or the name of a feature, such as "Case". It may also be a function that takes a
            sentence and a word's index, from 0, and returns the word's label, or None to leave the word out.
        train: The sentences that a probe is fitted to, as from `read_treebank`.
        dev: The sentences on which its settings and its best layer are chosen.
        test: The sentences that are scored. To score a probe that is already fitted, give only these.
        lemmas_apart: Whether to leave out each dev or test word whose lemma or form is in an earlier split, in upper
            or lower case. A probe can then gain nothing by remembering words. Few function words remain.

    Returns:
        A row for each word: its `split` and `label`, its `sentence` with spaces between the words, and its `index`
        there. The other columns are the `word`, its `lemma`, the `sentence_id`, the `text` as it was written with
        the words' `offsets` in it, and its `language`. `written` holds the sentence itself, which is what the model
        reads. `attrs["dropped"]` counts the words left out, by reason.

    Raises:
        InputError: If no sentences are given, or no word has the label. The message names the features that there are.

    Examples:
        >>> from polyprobe import data
        >>> feats = [{"Case": "Nom"}, {"Tense": "Pres"}, {"Case": "Ine"}]
        >>> sentence = data.Sentence(["Kissa", "nukkuu", "korissa"], ["NOUN", "VERB", "NOUN"], [2, 0, 2], feats=feats)
        >>> data.word_task("Case", test=[sentence])[["split", "label", "sentence", "index"]]
          split label              sentence  index
        0  test   Nom  Kissa nukkuu korissa      0
        1  test   Ine  Kissa nukkuu korissa      2
    """
    given = zip(SPLITS, (train, dev, test), strict=True)
    splits = {split: checked_sentences(sentences, split) for split, sentences in given if sentences is not None}
    if not splits:
        raise InputError("A word task needs sentences. Give train, dev or test, as from data.read_treebank(path).")
    rows: list[dict[str, Any]] = []
    for split, sentences in splits.items():
        for sentence in sentences:
            rows += _labelled_words(split, sentence, label)
    all_sentences = [sentence for sentences in splits.values() for sentence in sentences]
    if not rows:
        raise InputError(_explain_missing_label(label, all_sentences))

    task = pd.DataFrame(rows, columns=[*_COLUMNS, "written"])
    word_count = sum(len(sentence.words) for sentence in all_sentences)
    dropped = {"no label": word_count - len(task)}
    if lemmas_apart:
        is_repeat = _is_in_earlier_split(task)
        dropped["lemma in an earlier split"] = int(is_repeat.sum())
        task = task[~is_repeat].reset_index(drop=True)
    task.attrs["dropped"] = dropped
    return task


def _label_of(label: str | Labeller, sentence: Sentence, index: int) -> Any:
    """The label of one word, or None if it has none."""
    if callable(label):
        return label(sentence, index)
    if label == "upos":
        return _field_at(sentence.upos, index)
    if label == "deprel":
        return _field_at(sentence.deprels, index)
    return sentence.feats[index].get(label) if sentence.feats else None


def _field_at(fields: list[str] | None, index: int) -> str | None:
    return None if fields is None or fields[index] in ("", _NO_VALUE) else fields[index]


def _labelled_words(split: str, sentence: Sentence, label: str | Labeller) -> Iterator[dict[str, Any]]:
    """A row for each word of the sentence that has a label."""
    shared_columns = {"split": split, "sentence_id": sentence.id, **sentence_columns(words_with_text(sentence))}
    for index, word in enumerate(sentence.words):
        value = _label_of(label, sentence, index)
        if value is not None:
            lemma = _field_at(sentence.lemmas, index)
            yield {"label": value, "index": index, "word": word, "lemma": lemma, **shared_columns}


def _explain_missing_label(label: str | Labeller, sentences: list[Sentence]) -> str:
    if callable(label):
        return "The function gave None for every word. Have it return a label for the words to classify."
    features = {name for sentence in sentences for word in sentence.feats or [] for name in word}
    choices = ", ".join(sorted(features)) if features else "it has none"
    return f"No word of this treebank has the label '{label}'. Give upos, deprel, or one of its features ({choices})."


def _is_in_earlier_split(task: pd.DataFrame) -> pd.Series:
    """[row]: whether the word's lemma or form is in a split before its own. A word with no lemma goes by its form."""
    forms = task.word.map(str.casefold)
    lemmas = task.lemma.fillna(task.word).map(str.casefold)
    is_repeat = pd.Series(False, index=task.index)
    for place, split in enumerate(SPLITS):
        is_earlier = task.split.isin(SPLITS[:place])
        is_known = forms.isin(forms[is_earlier]) | lemmas.isin(lemmas[is_earlier])
        is_repeat |= is_known & (task.split == split)
    return is_repeat
