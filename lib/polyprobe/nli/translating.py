"""Translate NLI pairs from English, sentence by sentence, and each distinct sentence once (Budur §3.2).

`translator` picks a back end, and `translate` sends it the sentences. Translations may cost money, so each is written
as it arrives to a *journal*, a file that is only ever added to, and is never asked for again. `translation_cost` gives
the price beforehand.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from polyprobe import progress
from polyprobe.checks import check_table, check_text
from polyprobe.errors import InputError, NotAvailable
from polyprobe.folders import user_data
from polyprobe.formats import older
from polyprobe.formats.files import PathLike, as_path
from polyprobe.formats.journal import Journal
from polyprobe.nli.backends import Backend
from polyprobe.nli.backends.amazon import Amazon
from polyprobe.nli.backends.hub import HubModel
from polyprobe.nli.backends.own import OwnModel
from polyprobe.nmt.translator import DESCRIPTION_FILE

# A space after a sentence's last mark and before a capital. A quote or a bracket may stand on either side of it.
_SENTENCE_BOUNDARY = re.compile(r"""(?:(?<=[.!?])|(?<=[.!?]["”')])) (?=["“(]?[A-Z])""")
_FINAL_ABBREVIATION = re.compile(r"\b(?:[A-Za-z]|Mr|Mrs|Ms|Dr|St|Mt|Jr|Sr|Prof|Gen|Gov|Sen|Rep|Inc|Co|vs|etc)\.$")
_DESCRIBES_THE_ENGLISH = re.compile(r"sentence[12]_.+")  # columns such as SNLI's sentence1_parse


def translator(
    name: PathLike,
    language: str,
    *,
    language_code: str | None = None,
    revision: str | None = None,
    beam: int = 4,
    device: str = "auto",
    price: float = 15.0,
    concurrency: int = 4,
) -> Backend:
    """Choose a translator from English. No model is loaded and no service is called until it translates.

    Args:
        name: "amazon" for Amazon Translate, the name or folder of a Hugging Face model, or the folder of a model that
            polyprobe trained.
        language: The code of the target language, such as "tr".
        language_code: The translator's own name for that language, such as "tur_Latn", where it cannot be guessed.
        revision: A branch, tag or commit of a model on the hub.
        beam: The width of a model's beam search.
        device: Where a model runs, such as "cpu" or "cuda". "auto" takes a GPU if there is one.
        price: What Amazon charges, in US dollars per million characters.
        concurrency: How many calls to Amazon may be under way at once.

    Returns:
        A back end for `translate` and `translation_cost`, with a `name`, a `language` and a `price`.

    Examples:
        >>> from polyprobe import nli
        >>> backend = nli.translator("amazon", "tr")
        >>> backend.name, backend.language, backend.price
        ('Amazon Translate', 'tr', 15.0)
    """
    check_text(language=language)
    if name == "amazon":
        return Amazon(language_code or language, price, concurrency)
    if (as_path(name) / DESCRIPTION_FILE).is_file():
        return OwnModel(as_path(name), language, beam, device)
    return HubModel(os.path.expanduser(name), language, language_code, beam, device, revision)


def translation_cost(pairs: pd.DataFrame, backend: Backend, journal: PathLike | None = None) -> dict[str, Any]:
    """Say what `translate` would do and what it would cost, without calling the translator.

    Args:
        pairs: English pairs with `premise` and `hypothesis`.
        backend: A translator, from `translator`.
        journal: The file of earlier translations. By default it is this translator's in `user-data/translations`.

    Returns:
        The `translator`'s name, the number of distinct `sentences`, how many of them are `missing` from the journal,
        the `characters` and the `cost` of those, and what the journal's translations have cost so far (`spent`). Costs
        are in US dollars.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> pairs = pd.DataFrame({"premise": ["It rains. We stay in."], "hypothesis": ["We stay in."]})
        >>> nli.translation_cost(pairs, nli.translator("amazon", "tr"), journal="amazon.jsonl")
        {'translator': 'Amazon Translate', 'sentences': 2, 'missing': 2, 'characters': 20, 'cost': 0.0003, 'spent': 0.0}
    """
    check_table(pairs, "pairs", ["premise", "hypothesis"], may_be_empty=True)
    translations = _read_translations(_open_journal(backend, journal))
    sentences = _distinct_sentences(pairs)
    missing = _untranslated(sentences, translations)
    return {
        "translator": backend.name,
        "sentences": len(sentences),
        "missing": len(missing),
        "characters": _count_characters(missing),
        "cost": _cost_in_dollars(missing, backend),
        "spent": _cost_in_dollars(translations.keys(), backend),
    }


def translate(
    pairs: pd.DataFrame, backend: Backend, journal: PathLike | None = None, max_cost: float = 0.0
) -> pd.DataFrame:
    """Translate the premises and hypotheses of English pairs.

    Each translation is written to the journal as it arrives, so a rerun translates only what is missing.

    Args:
        pairs: English pairs with `premise` and `hypothesis`.
        backend: A translator, from `translator`.
        journal: The file that keeps the translations. By default it is this translator's in `user-data/translations`.
        max_cost: The most that all the journal's translations, old and new, may cost, in US dollars.

    Returns:
        The same rows with `premise` and `hypothesis` translated, and with the new `language` if there is such a column.
        Columns that describe the English text, such as `sentence1_parse`, get the prefix `en_`.

    Raises:
        NotAvailable: The cost would pass `max_cost`. Nothing has been translated or paid for.
        InputError: The translator failed, or returned nothing for a sentence.

    Examples:
        Any object with these four members is a back end.

        >>> import pandas as pd
        >>> from polyprobe import nli
        >>> class Phrasebook:
        ...     name = "a phrasebook"
        ...     language = "tr"
        ...     price = 0.0
        ...     def translate(self, sentences):
        ...         yield {"It snows.": "Kar yağıyor.", "It is cold.": "Hava soğuk."}
        >>> pairs = pd.DataFrame({"premise": ["It snows. It is cold."], "hypothesis": ["It is cold."]})
        >>> turkish = nli.translate(pairs, Phrasebook(), journal="phrasebook.jsonl")
        >>> turkish.premise[0]
        'Kar yağıyor. Hava soğuk.'
    """
    check_table(pairs, "pairs", ["premise", "hypothesis"], may_be_empty=True)
    sentences = _distinct_sentences(pairs)
    translations = _complete_journal(_open_journal(backend, journal), sentences, backend, max_cost)
    lost = _untranslated(sentences, translations)
    if lost:
        raise InputError(f"{backend.name} returned nothing for {len(lost)} sentences, such as {lost[0]!r}. Run again.")

    result = pairs.assign(
        premise=[_translate_text(text, translations) for text in pairs.premise],
        hypothesis=[_translate_text(text, translations) for text in pairs.hypothesis],
    )
    if "language" in result:
        result["language"] = backend.language
    prefixed = {column: f"en_{column}" for column in result.columns if _DESCRIBES_THE_ENGLISH.fullmatch(column)}
    return result.rename(columns=prefixed)


def _complete_journal(journal: Journal, sentences: list[str], backend: Backend, max_cost: float) -> dict[str, str]:
    """Translate the sentences that the journal lacks, and return all its translations by their English."""
    journal.path.parent.mkdir(parents=True, exist_ok=True)
    commit = backend.commit if isinstance(backend, HubModel) else None
    origin = {"commit": commit} if commit else {}
    with journal.lock:  # a second run waits here, and then finds nothing left to pay for
        translations = _read_translations(journal, commit)
        missing = _untranslated(sentences, translations)
        if not missing:
            return translations
        _approve_cost(missing, backend, spent=_cost_in_dollars(translations.keys(), backend), max_cost=max_cost)
        with progress.counting("translating", len(missing), "sentences") as advance:
            for batch in backend.translate(missing):
                journal.append({"source": source, "translation": text, **origin} for source, text in batch.items())
                translations.update(batch)
                advance(len(batch))
    return translations


def _approve_cost(missing: list[str], backend: Backend, spent: float, max_cost: float) -> None:
    """Announce the work, or refuse it if it costs money and would take the total past `max_cost`."""
    work = f"{len(missing):,} sentences ({_count_characters(missing):,} characters) by {backend.name}"
    cost = _cost_in_dollars(missing, backend)
    if cost == 0:
        progress.say(f"translating {work}")
    elif spent + cost > max_cost:
        raise NotAvailable(
            f"{work} would cost ${cost:,.2f} on top of ${spent:,.2f} spent; raise max_cost from ${max_cost:,.2f}"
        )
    else:
        progress.say(f"translating {work} for ${cost:,.2f}")


def split_sentences(text: str) -> list[str]:
    """Split an English text into sentences. Neural translators tend to drop a second one, so each goes on its own."""
    sentences: list[str] = []
    for part in _SENTENCE_BOUNDARY.split(" ".join(text.split())):
        if sentences and _FINAL_ABBREVIATION.search(sentences[-1]):
            sentences[-1] += f" {part}"  # the full stop before this part ended no sentence
        elif part:
            sentences.append(part)
    return sentences


def _distinct_sentences(pairs: pd.DataFrame) -> list[str]:
    """Return each sentence once, in the order in which it first occurs: the premises, and then the hypotheses."""
    distinct_texts = dict.fromkeys([*pairs.premise, *pairs.hypothesis])
    sentences = (sentence for text in distinct_texts for sentence in split_sentences(text))
    return list(dict.fromkeys(sentences))


def _untranslated(sentences: list[str], translations: dict[str, str]) -> list[str]:
    return [sentence for sentence in sentences if sentence not in translations]


def _translate_text(text: str, translations: dict[str, str]) -> str:
    return " ".join(translations[sentence] for sentence in split_sentences(text)).strip()


def _count_characters(sentences: Iterable[str]) -> int:
    return sum(len(sentence) for sentence in sentences)


def _cost_in_dollars(sentences: Iterable[str], backend: Backend) -> float:
    return _count_characters(sentences) * backend.price / 1e6  # the price is per million characters


def file_stem(backend: Backend) -> str:
    """Return a name for a translator's files. A hash tells apart translators whose names read alike or are cut."""
    readable = re.sub(r"\W+", "-", f"{backend.language} {backend.name}").lower()[:60]
    digest = hashlib.sha256(backend.name.encode()).hexdigest()[:6]
    return f"{readable}-{digest}"


def _open_journal(backend: Backend, path: PathLike | None) -> Journal:
    if not path:
        path = user_data() / "translations" / f"{file_stem(backend)}.jsonl"
    return Journal(as_path(path), translator=backend.name, source="en", target=backend.language)


def _read_translations(journal: Journal, commit: str | None = None) -> dict[str, str]:
    """The translations by their English. Given a hub model's commit, those of its other commits are passed over."""
    records = journal.records()
    if commit is not None:
        records = [record for record in records if older.translation(record, commit)["commit"] == commit]
    return {record["source"]: record["translation"] for record in records}
