"""Mareček §3: the multi-parallel corpus, its preprocessing, and its test sets."""

from pathlib import Path

import pandas as pd

from polyprobe.data.parallel import intersect, is_among
from polyprobe.errors import InputError
from polyprobe.experiments.study import Study, check_study
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.studies.steps.corpus import (
    CORPUS_FILE,
    CorpusFiles,
    corpus_files,
    is_short,
    main_corpus_job,
    main_subwords_job,
    split_sizes,
)
from polyprobe.text.languages import SOURCE
from polyprobe.text.moses import tokenise
from polyprobe.text.preprocessor import Preprocessor
from polyprobe.text.subwords import subwords_to_words


def _sample_second_test(
    workspace: Workspace, corpora: CorpusFiles, corpus: Path, max_words: int | None, size: int, seed: int
) -> None:
    """Draw short sentences that the main `corpus` has in none of its languages."""
    rows, _ = intersect(corpora)
    rows = rows[is_short(rows, max_words)]
    rows = rows[~is_among(rows, pd.read_parquet(corpus / CORPUS_FILE))]
    if rows.empty:
        raise InputError("No sentence of second_test is both new and within corpus.max_words. Remove that entry.")
    sample = rows.sample(min(size, len(rows)), random_state=seed)
    sample.assign(split="test").to_parquet(workspace.folder / CORPUS_FILE)


SECOND_TEST = Step("second-test", version=1, run=_sample_second_test, sizes=split_sizes)


def second_test_job(study: Study) -> Job | None:
    """A test set from another domain. None if the catalog has none in the study's languages."""
    dataset = study.catalog.second_test
    if dataset is None:
        return None
    corpora = corpus_files(study, dataset, study.profile.scenarios.languages)
    if not corpora:
        return None
    settings = study.profile.corpus
    return SECOND_TEST.job(
        dataset.name,
        corpora=corpora,
        corpus=main_corpus_job(study),
        max_words=settings.max_words,
        size=settings.test,
        seed=settings.seed,
    )


def intersection(study: Study) -> pd.DataFrame:
    """Count what became of each corpus's lines when the corpora were joined on their English.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `corpus`. Of its `lines`, some are `empty`, `repeated` or `not_in_all` corpora, and the rest are
        `kept`. Of those, some are `too_long` or `beyond_cap` on the number of sentences, and the rest are `used`.

    Examples:
        >>> from polyprobe import studies
        >>> counts = studies.intersection(studies.load("quick"))
        >>> bool((counts.kept == counts.too_long + counts.beyond_cap + counts.used).all())
        True
    """
    check_study(study)
    return pd.read_parquet(study.store.get(main_corpus_job(study)) / "lines.parquet")


def corpus_splits(study: Study) -> pd.DataFrame:
    """The multi-parallel corpus that the translators are trained and tested on.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each sentence, with its `split` and a column of raw text for each language.

    Examples:
        >>> from polyprobe import studies
        >>> corpus = studies.corpus_splits(studies.load("quick"))
        >>> corpus.groupby("split").size().to_dict()
        {'dev': 100, 'test': 100, 'train': 2835}
    """
    check_study(study)
    return pd.read_parquet(study.store.get(main_corpus_job(study)) / CORPUS_FILE)


def subword_counts(study: Study) -> pd.DataFrame:
    """Measure the training text after the joint BPE.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `language`: the `words` and `subwords` of its training text, the `vocabulary` of pieces that it
        uses, and the `joint_merges` that were learned for all languages.

    Examples:
        >>> from polyprobe import studies
        >>> counts = studies.subword_counts(studies.load("quick"))
        >>> counts.language.tolist()
        ['en', 'cs', 'de', 'el', 'fi', 'it']
    """
    check_study(study)
    return pd.read_parquet(study.store.get(main_subwords_job(study)) / "counts.parquet")


def preprocessing_steps(study: Study, sentence: str) -> pd.DataFrame:
    """Follow an English sentence into a translator, and back out.

    Args:
        study: From `studies.load`.
        sentence: Raw English text.

    Returns:
        The `text` after each `step`: raw, tokenised, truecased, subwords and restored.

    Examples:
        >>> from polyprobe import studies
        >>> steps = studies.preprocessing_steps(studies.load("quick"), "The dog sleeps.")
        >>> steps.set_index("step").text["truecased"]
        'the dog sleeps .'
    """
    check_study(study)
    preprocessor = Preprocessor.load(study.store.get(main_subwords_job(study)))
    pieces = preprocessor.encode(sentence, SOURCE)
    steps = {
        "raw": sentence,
        "tokenised": " ".join(tokenise(sentence, SOURCE)),
        "truecased": " ".join(subwords_to_words(pieces)),
        "subwords": " ".join(pieces),
        "restored": preprocessor.decode(pieces, SOURCE),
    }
    return pd.DataFrame(steps.items(), columns=["step", "text"])
