"""The two steps from raw parallel text to a translator: learn its subwords, and then its weights."""

from collections.abc import Callable, Iterator
from itertools import compress

import pandas as pd

from polyprobe.nmt import opennmt
from polyprobe.nmt.objective import Translation
from polyprobe.nmt.settings import TranslationRecipe
from polyprobe.nmt.translator import Translator
from polyprobe.text.preprocessor import Preprocessor, tokenise
from polyprobe.text.words import split_at_word_ends
from polyprobe.training.device import pick_device
from polyprobe.training.loop import fit
from polyprobe.training.workspace import Workspace

_TOKENISING_SHARE = 0.7  # of the time that learning the subwords takes


def learn_subwords(
    rows: pd.DataFrame, merges: int, report: Callable[[float], None]
) -> tuple[Preprocessor, pd.DataFrame]:
    """Learn the truecasers and one BPE for all languages, and replace the text in `rows` by its subwords.

    Args:
        rows: The column `split`, and raw text in a column for each language. Only the split "train" is learnt from.
        merges: Of the BPE.
        report: Takes the finished share of the work.

    Returns:
        The preprocessor, and a row of counts for each language's training text.
    """
    languages = list(rows.columns.drop("split"))
    is_train = (rows.split == "train").tolist()

    tokenised = {}
    word_types: dict[str, str] = {}
    for number, language in enumerate(languages, 1):
        tokenised[language] = [_share_strings(tokenise(text, language), word_types) for text in rows[language]]
        report(_TOKENISING_SHARE * number / len(languages))
    training_text = {language: list(compress(tokenised[language], is_train)) for language in languages}
    preprocessor = Preprocessor.train(training_text, merges)

    counts = []
    for language in languages:
        rows[language] = [_as_subwords(preprocessor, words, language) for words in tokenised[language]]
        training_lines = rows[language][is_train]
        counts.append(
            {
                "language": language,
                "words": sum(map(_count_words, training_text[language])),
                "subwords": int(training_lines.str.count(" ").sum()) + len(training_lines),
                "vocabulary": len(preprocessor.subwords[language]),
                "joint_merges": len(preprocessor.bpe.merges),
            }
        )
    return preprocessor, pd.DataFrame(counts)


def _count_words(tokens: list[str]) -> int:
    """Punctuation marks count too, and so does each letter of an unspaced script."""
    return len(split_at_word_ends(" ".join(tokens)))


def _share_strings(words: list[str], word_types: dict[str, str]) -> list[str]:
    """The same words, with one string object for each word type. Europarl has 60 million tokens."""
    return [word_types.setdefault(word, word) for word in words]


def _as_subwords(preprocessor: Preprocessor, words: list[str], language: str) -> str:
    return " ".join(piece for word in preprocessor.segment(words, language) for piece in word)


def objective_of(
    translator: Translator, train: pd.DataFrame, dev: pd.DataFrame, recipe: TranslationRecipe, encode_once: bool = False
) -> Translation:
    """The tables have subwords, as `learn_subwords` leaves them. A target that is missing gives no pair."""

    def subword_lists(rows: pd.DataFrame) -> dict[str, Iterator[list[str] | None]]:
        """The lines are split lazily, to save memory."""
        return {language: map(_split_line, rows[language]) for language in (translator.source, *translator.languages)}

    return Translation(translator, subword_lists(train), subword_lists(dev), recipe, encode_once)


def _split_line(line: object) -> list[str] | None:
    return line.split() if isinstance(line, str) else None


def learn_weights(
    translator: Translator,
    objective: Translation,
    recipe: TranslationRecipe,
    seed: int,
    workspace: Workspace,
    trainer: str = "polyprobe",
) -> pd.DataFrame:
    """Train the translator, and return the history of `fit` with its number of `parameters`."""
    translator.model.to(pick_device(workspace.device))
    if trainer == "opennmt":
        history = opennmt.fit(translator, objective, recipe, seed, workspace)
    else:
        history = fit(translator.model, objective, recipe, seed, workspace)
    return history.assign(parameters=sum(tensor.numel() for tensor in translator.model.parameters()))
