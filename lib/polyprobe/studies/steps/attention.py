"""One model's attention against syntax trees (Mareček §4.2-4.3), and the sources of those trees.

The trees come from a treebank, or from parsers that are run on the translators' test set. A source can give
dependencies, phrases, both or neither.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from polyprobe.data import Sentence
from polyprobe.encoders import Encoder
from polyprobe.errors import InputError, NotAvailable, suggest
from polyprobe.experiments.study import RUN, LabelledJob, Study, check_study, not_run
from polyprobe.probes import bridge, self_attention
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.models import LabelledModel, open_encoder
from polyprobe.studies.steps import costs, parsing
from polyprobe.studies.steps.phrase_treebank import phrase_job
from polyprobe.studies.steps.treebanks import SENTENCES_FILE, read_sentences

_USUAL_SENTENCES = 2000


class _TreeSource(NamedTuple):
    trees: str  # "treebank" or "parser"
    description: str
    dependencies: str  # a status: "run", or "not run" with the reason
    phrases: str  # likewise
    job: Job | None


def _treebank_source(study: Study) -> _TreeSource:
    treebank = study.dataset("phrase_treebank")
    description = treebank.name
    if not treebank.conllu:
        description += f", with dependencies from {parsing.udpipe_name(study)}"
    return _TreeSource("treebank", description, RUN, RUN, phrase_job(study))


def _parser_source(study: Study) -> _TreeSource:
    """The parsers are run here, since only that shows whether they are installed."""
    dependencies_only = parsing.dependency_parses_job(study)
    study.store.get(dependencies_only)
    description = f"the test set, parsed by {parsing.udpipe_name(study)}"
    try:
        with_phrases = parsing.phrase_parses_job(study)
        study.store.get(with_phrases)
    except NotAvailable as error:
        return _TreeSource("parser", description, RUN, not_run(error), dependencies_only)
    return _TreeSource("parser", f"{description} and Stanza", RUN, RUN, with_phrases)


def _tree_sources(study: Study) -> list[_TreeSource]:
    sources = []
    for trees in study.profile.syntax.trees:
        make_source = _treebank_source if trees == "treebank" else _parser_source
        try:
            sources.append(make_source(study))
        except NotAvailable as error:
            sources.append(_TreeSource(trees, "", not_run(error), not_run(error), job=None))
    return sources


def usable_trees(study: Study, kind: str) -> dict[str, Job]:
    """The job of each source that gives this kind of tree, "dependencies" or "phrases", by the source's name."""
    sources = _tree_sources(study)
    usable = {source.trees: source.job for source in sources if source.job and getattr(source, kind) == RUN}
    if not usable:
        statuses = " ".join(f"{source.trees}: {getattr(source, kind)}" for source in sources)
        raise NotAvailable(f"No trees give {kind}. {statuses}")
    return usable


def score_attention(
    encoder: Encoder, trees: list[Sentence], threshold: float | None, whole_sentence: bool
) -> pd.DataFrame:
    """Score self-attention, or with a `threshold` the phrases of a bridge."""
    if threshold is None:
        return self_attention.attention(encoder, trees, whole_sentence=whole_sentence)
    return bridge.score_encoder(encoder, trees, threshold, whole_sentence)


def _score_model(
    workspace: Workspace,
    model: Path | str,
    sentences: Path,
    threshold: float | None,
    whole_sentence: bool,
    **model_options: Any,
) -> None:
    encoder = open_encoder(model, workspace.device, **model_options)
    trees = read_sentences(sentences)
    scores = score_attention(encoder, trees, threshold, whole_sentence)
    scores = scores.assign(sentences=len(trees), whole_sentence=whole_sentence)
    scores.to_parquet(workspace.folder / "scores.parquet")


def _attention_cost(job: Job, store: Store) -> Cost:
    """Scoring takes about as long as encoding."""
    trees = job.inputs["sentences"]
    sentences = costs.stored_rows(store, trees, SENTENCES_FILE, guess=trees.inputs.get("size") or _USUAL_SENTENCES)
    return Cost(2 * costs.encoder_cost(job, store).seconds_for(sentences), costs.SMALL_TABLE_BYTES)


ATTENTION = Step("attention", version=2, run=_score_model, gpu=True, cost=_attention_cost, scores=("scores.parquet",))


def attention_jobs(study: Study, models: Sequence[LabelledModel], threshold: float | None = None) -> list[LabelledJob]:
    """Each model on each source of trees. Give a `threshold` for bridges, which are scored on phrases only."""
    sources = usable_trees(study, "dependencies" if threshold is None else "phrases")
    jobs = []
    for columns, model in models:
        for trees, sentences in sources.items():
            job = ATTENTION.job(
                columns["model"],
                sentences=sentences,
                threshold=threshold,
                whole_sentence=study.profile.syntax.whole_sentence,
                **model.job_inputs(),
            )
            jobs.append(LabelledJob(columns | {"trees": trees}, job))
    return jobs


def in_chosen_readings(study: Study, heads: pd.DataFrame) -> pd.DataFrame:
    """A job scores every reading of the paper's equations. These are the rows of the two that the profile chose."""
    settings = study.profile.syntax
    return heads[heads.reading.isin([settings.phrase_reading, settings.dependency_reading])]


def tree_sources(study: Study) -> pd.DataFrame:
    """Say where the trees for scoring attention come from. This trains and runs the parsers, if they are missing.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each source of `trees`, with its `description`, and for `dependencies` and for `phrases` either "run"
        or "not run" with the reason.

    Examples:
        >>> from polyprobe import studies
        >>> studies.tree_sources(studies.load("quick"))[["trees", "dependencies"]]
              trees dependencies
        0  treebank          run
        1    parser          run
    """
    check_study(study)
    return pd.DataFrame(_tree_sources(study)).drop(columns="job")


def parsed_sentences(study: Study, trees: str | None = None) -> list[Sentence]:
    """The sentences that attention is scored on, with their trees.

    Args:
        study: From `studies.load`.
        trees: "treebank" or "parser". By default, the first of the profile's sources that can be had.

    Returns:
        A list of `data.Sentence`.

    Examples:
        >>> from polyprobe import studies
        >>> len(studies.parsed_sentences(studies.load("quick"), "treebank"))
        200
    """
    check_study(study)
    usable = usable_trees(study, "dependencies")
    if trees is None:
        trees = next(iter(usable))
    if trees not in usable:
        raise InputError(f"This study has no trees from '{trees}'. {suggest(trees, usable)}")
    return read_sentences(study.store.get(usable[trees]))


def treebanks(study: Study) -> dict[str, list[Sentence]]:
    """The sentences for an explorer to choose from.

    Args:
        study: From `studies.load`.

    Returns:
        The sample of the catalog's phrase treebank, under that treebank's name. Empty if the catalog has none.

    Examples:
        >>> from polyprobe import studies
        >>> list(studies.treebanks(studies.load("quick")))
        ['builtin grammar']
    """
    check_study(study)
    try:
        name = study.dataset("phrase_treebank").name
        return {name: read_sentences(study.store.get(phrase_job(study)))}
    except NotAvailable:
        return {}
