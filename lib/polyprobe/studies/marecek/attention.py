"""Mareček §4.2-4.3: the translators' attention against syntax trees, with its controls."""

from pathlib import Path

import pandas as pd

from polyprobe.encoders.batched import word_ids
from polyprobe.experiments.study import LabelledJob, Study, check_study
from polyprobe.probes.baselines import attention_baselines
from polyprobe.probes.gold_trees import with_ratios
from polyprobe.runs.job import Step, Workspace
from polyprobe.studies.marecek.scenarios import BRIDGE, MAIN, TRANSFORMER, UNTRAINED
from polyprobe.studies.marecek.translation import top_layer, translator_models
from polyprobe.studies.steps.attention import attention_jobs, in_chosen_readings, usable_trees
from polyprobe.studies.steps.corpus import main_subwords_job
from polyprobe.studies.steps.treebanks import read_sentences
from polyprobe.text.languages import SOURCE
from polyprobe.text.preprocessor import Preprocessor

COUNTS = ["hit", "found", "gold"]  # precision is hit / found, and recall is hit / gold


def translator_attention_jobs(study: Study, kind: str, architecture: str) -> list[LabelledJob]:
    threshold = study.profile.syntax.threshold if architecture == BRIDGE else None
    return attention_jobs(study, translator_models(study, architecture, kind), threshold)


def attention_scores(study: Study, kind: str, architecture: str) -> pd.DataFrame:
    """A Transformer's scores for each head, or a bridge's for all its heads together."""
    return study.gather(translator_attention_jobs(study, kind, architecture), "scores")


def pool_heads(study: Study, heads: pd.DataFrame) -> pd.DataFrame:
    """Add up the counts of each layer's heads, and take precision and recall from the sums."""
    heads = in_chosen_readings(study, heads)
    layer_keys = list(heads.columns.drop(["head", *COUNTS, "precision", "recall"]))
    return with_ratios(heads.groupby(layer_keys, sort=False)[COUNTS].sum().reset_index())


def attention_by_head(study: Study) -> pd.DataFrame:
    """Score every self-attention head of every Transformer against syntax, by Eq. 3-6.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each model, source of `trees`, `target`, `reading`, `layer` and `head`, with the columns of
        `probes.attention`.

    Examples:
        >>> from polyprobe import studies
        >>> heads = studies.attention_by_head(studies.load("quick"))
        >>> len(heads[["layer", "head"]].drop_duplicates())  # 2 layers of 4 heads
        8
    """
    check_study(study)
    return attention_scores(study, MAIN, TRANSFORMER)


def attention_by_layer(study: Study) -> pd.DataFrame:
    """Pool the scores of `attention_by_head` over each layer's heads, as the paper does.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each model, source of `trees`, `target` and `layer`, under the readings that the profile chose.

    Examples:
        >>> from polyprobe import studies
        >>> layers = studies.attention_by_layer(studies.load("quick"))
        >>> bool((layers.recall == layers.hit / layers.gold).all())
        True
    """
    check_study(study)
    return pool_heads(study, attention_by_head(study))


def bridge_scores(study: Study) -> pd.DataFrame:
    """Score the phrases that each Attention Bridge attends to against those of the trees (§4.3).

    Args:
        study: From `studies.load`.

    Returns:
        A row for each model, source of `trees` and `target`, with the counts `hit`, `found` and `gold`, the `precision`
        and `recall` from them, and counts of the heads that gave no phrase.

    Examples:
        >>> from polyprobe import studies
        >>> scores = studies.bridge_scores(studies.load("quick"))
        >>> sorted(set(scores.bridge_heads))
        [10, 20, 40, 80]
    """
    check_study(study)
    return attention_scores(study, MAIN, BRIDGE)


def _score_baselines(workspace: Workspace, subwords: Path, sentences: Path, over: str, whole_sentence: bool) -> None:
    """The baselines are scored on the translators' own subwords, so that the scores can be compared."""
    preprocessor = Preprocessor.load(subwords)
    trees = read_sentences(sentences)
    word_of_each_subword = []
    for tree in trees:
        pieces_per_word = [len(pieces) for pieces in preprocessor.segment(tree.words, SOURCE)]
        word_of_each_subword.append(word_ids(pieces_per_word))
    scores = attention_baselines(trees, word_of_each_subword, over=over, whole_sentence=whole_sentence)
    scores.assign(over=over).to_parquet(workspace.folder / "scores.parquet")


ATTENTION_BASELINES = Step("attention-baselines", version=2, run=_score_baselines, scores=("scores.parquet",))


def baseline_jobs(study: Study) -> list[LabelledJob]:
    settings = study.profile.syntax
    subwords = main_subwords_job(study)
    jobs = []
    for trees, sentences in usable_trees(study, "dependencies").items():
        job = ATTENTION_BASELINES.job(
            trees,
            subwords=subwords,
            sentences=sentences,
            over=settings.baselines,
            whole_sentence=settings.whole_sentence,
        )
        jobs.append(LabelledJob({"trees": trees}, job))
    return jobs


def attention_controls(study: Study, architecture: str = TRANSFORMER) -> pd.DataFrame:
    """Score the untrained models, and the heads and trees of `probes.attention_baselines`, which know no syntax.

    Args:
        study: From `studies.load`.
        architecture: Whose untrained models to score: "Transformer", in the top layer, or "Attention Bridge".

    Returns:
        A row for each `control`, source of `trees` and `target`, with its counts, `precision` and `recall`.

    Examples:
        >>> from polyprobe import studies
        >>> controls = studies.attention_controls(studies.load("quick"))
        >>> sorted(controls.control.unique())
        ['balanced tree', 'next-token head', 'previous-token head', 'right-branching tree', 'untrained model']
    """
    check_study(study)
    rules = baseline_jobs(study)
    study.run(rules)  # here, so that a plan lists them: it stops at the first table that is read
    untrained = attention_scores(study, UNTRAINED, architecture)
    if architecture == TRANSFORMER:
        untrained = top_layer(pool_heads(study, untrained))
    baselines = study.gather(rules, "scores")
    return pd.concat([untrained.assign(control="untrained model"), baselines], ignore_index=True)


EXPERIMENTS = {
    "self-attention": attention_by_head,
    "bridge phrases": bridge_scores,
    "attention baselines": attention_controls,
}
