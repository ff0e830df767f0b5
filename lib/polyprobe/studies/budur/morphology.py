"""Budur §4.2: does a morphological parser help a BERT that is trained from scratch?

Each parser gives a variant of the text. A BERT is pretrained and fine-tuned on each variant, and on the plain text.
"""

from functools import partial
from itertools import product
from typing import NamedTuple

import pandas as pd

from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import RUN, Study, check_study, not_run
from polyprobe.formats.files import read_json
from polyprobe.runs.job import Job, Step
from polyprobe.studies.budur.fine_tuning import fine_tuning_job
from polyprobe.studies.budur.results import Results, Run, collect_results
from polyprobe.studies.budur.stemming import STEMMED_PAIRS, STEMMED_TEXT, SUMMARY_FILE, analyses_job, stem_accuracy
from polyprobe.studies.budur.translation import translated_pairs_job
from polyprobe.studies.models import ModelName
from polyprobe.studies.steps.nli_pairs import read_pairs
from polyprobe.studies.steps.pretraining import pretraining_job, text_job
from polyprobe.studies.steps.treebanks import sample_job
from polyprobe.text.morphology.stemmer import require_parser

NO_PARSER = "No parser"
PARSER_NAMES = {"zemberek": "Zemberek", "google": "Turkish Morphology", "boun": "BOUN", "starlang": "Starlang"}


class _Variant(NamedTuple):
    """One way of writing the text: as it is, as one parser's stems, or as its stems and suffixes."""

    name: str
    analyses: Job | None = None  # None for the plain text, and for a parser that cannot be run
    suffixes: bool = False
    status: str = RUN

    def rewrite(self, step: Step, original: Job) -> Job:
        """A job of STEMMED_TEXT or STEMMED_PAIRS, whose folder can be read in place of the original's."""
        if self.analyses is None:
            return original
        label = f"{original.label}, stemmed by {self.analyses.label}"
        return step.job(label, given=original, analyses=self.analyses, suffixes=self.suffixes)


def _pairs_jobs(study: Study) -> list[Job]:
    datasets = study.dataset("nli")[: study.profile.nli.morphology.datasets]
    return [translated_pairs_job(study, dataset) for dataset in datasets]


def _lemmas_job(study: Study) -> Job | None:
    """A sample of the treebank whose lemmas the stems are checked against. None if the catalog has none."""
    treebank = study.catalog.lemmas
    if treebank is None:
        return None
    size = study.profile.nli.morphology.lemma_sentences
    return sample_job(study, treebank.name, study.files.matching(treebank.files), size)


def _check_parser(study: Study, parser: str, url: str | None, analyses: Job) -> None:
    """Raise NotAvailable unless this parser's analyses are stored, or can be made."""
    if study.catalog.nli_language != "tr":
        raise NotAvailable("the parser is for Turkish")
    if study.store.manifest(analyses) is None:
        require_parser(parser, url)
    if url:  # only a call shows whether the parser's server answers
        study.store.get(analyses)


def _variants(study: Study) -> list[_Variant]:
    """The plain text, and then each parser's variants. The parsers are run here."""
    settings = study.profile.nli.morphology
    text = text_job(study)
    pairs = _pairs_jobs(study)
    lemmas = _lemmas_job(study)
    variants = [_Variant(NO_PARSER)]
    for parser in settings.parsers:
        url = settings.boun_url if parser == "boun" else None
        analyses = analyses_job(text, pairs, lemmas, parser, url)
        try:
            _check_parser(study, parser, url, analyses)
            stems = _Variant(PARSER_NAMES[parser], analyses)
        except NotAvailable as error:
            stems = _Variant(PARSER_NAMES[parser], status=not_run(error))
        variants.append(stems)
        if parser in settings.keep_suffixes:
            variants.append(stems._replace(name=f"{stems.name} with suffixes", suffixes=True))
    study.store.run([variant.analyses for variant in variants if variant.analyses])
    return variants


def _statistics_of(study: Study, variant: _Variant) -> dict[str, float | None]:
    if variant.analyses:
        return read_json(study.store.folder(variant.analyses) / SUMMARY_FILE)
    lemmas = _lemmas_job(study)
    if variant.name == NO_PARSER and lemmas:
        # The baseline takes each word for its own stem.
        return {"stem_accuracy": stem_accuracy(list, study.store.get(lemmas))}
    return {}


def parser_statistics(study: Study) -> pd.DataFrame:
    """Run each morphological parser on the study's text, and measure it.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `parser`: the `tokens` of the text, its speed, the shares of tokens that repeat an earlier word
        (`cache_hits`) and that it leaves `unanalysed`, its `stem_accuracy` against a treebank's lemmas, and a `status`.

    Examples:
        >>> from polyprobe import studies
        >>> studies.parser_statistics(studies.load("quick")).parser.tolist()
        ['No parser', 'Zemberek', 'BOUN', 'Turkish Morphology']
    """
    check_study(study)
    rows = [
        {"parser": variant.name, **_statistics_of(study, variant), "status": variant.status}
        for variant in _variants(study)
        if not variant.suffixes
    ]
    counts = ["tokens", "types_per_minute", "tokens_per_minute"]
    table = pd.DataFrame(rows, columns=["parser", *counts, "cache_hits", "unanalysed", "stem_accuracy", "status"])
    return table.astype(dict.fromkeys(counts, "Int64"))


def stemmed_pairs(study: Study, count: int = 1) -> pd.DataFrame:
    """Show the first training pairs as each parser's model gets them.

    Args:
        study: From `studies.load`.
        count: The number of pairs.

    Returns:
        A row for each `model` and pair, with the `premise`, the `hypothesis` and the `label`.

    Examples:
        >>> from polyprobe import studies
        >>> pairs = studies.stemmed_pairs(studies.load("quick"), count=2)
        >>> pairs.model.head(2).tolist()
        ['No parser', 'No parser']
    """
    check_study(study)
    variants = [variant for variant in _variants(study) if variant.status == RUN]
    plain_pairs = _pairs_jobs(study)[0]
    folders = study.store.run([variant.rewrite(STEMMED_PAIRS, plain_pairs) for variant in variants])
    tables = []
    for variant, folder in zip(variants, folders, strict=True):
        train, _ = read_pairs(folder)
        tables.append(train[:count].assign(model=variant.name))
    return pd.concat(tables, ignore_index=True)[["model", "premise", "hypothesis", "label"]]


def morphological_parsers(study: Study, subsets: bool = False) -> Results:
    """Pretrain and fine-tune a BERT on each parser's stems and on the plain text, for Table 5 and Figure 1.

    Args:
        study: From `studies.load`.
        subsets: Whether to add separate runs on the shares of the training pairs in `nli.morphology.subsets`. A smaller
            share lies inside a larger one.

    Returns:
        The runs' tables. `model` is the parser's name, and `share` that of the training pairs.

    Examples:
        >>> from polyprobe import studies
        >>> results = studies.morphological_parsers(studies.load("quick"), subsets=True)
        >>> results.accuracy.share.unique().tolist()
        [0.25, 1.0]
    """
    check_study(study)
    settings = study.profile.nli.morphology
    smaller_shares = sorted(set(settings.subsets)) if subsets else []
    seeds = settings.seeds or study.profile.seeds
    text = text_job(study)
    runs = []
    for pairs, variant, share, seed in product(_pairs_jobs(study), _variants(study), [*smaller_shares, 1.0], seeds):
        columns = {"model": variant.name, "trained_on": pairs.label, "seed": seed, "share": share}
        if variant.status != RUN:
            runs.append(Run(columns, job=None, status=variant.status))
            continue
        pretrained = ModelName.trained_by(pretraining_job(study, variant.rewrite(STEMMED_TEXT, text), seed))
        job = fine_tuning_job(study, pretrained, variant.rewrite(STEMMED_PAIRS, pairs), settings.training, seed, share)
        runs.append(Run(columns, job, pairs=pairs))
    return collect_results(study, runs)


NOTEBOOKS = [12]
EXPERIMENTS = {"Table 5": partial(morphological_parsers, subsets=True)}
