"""Mareček §4.4: the structural probe on every Transformer, with its controls."""

import pandas as pd

from polyprobe.data import Sentence
from polyprobe.experiments.study import LabelledJob, Study, check_study
from polyprobe.probes.fitted_trees import TreeProbe
from polyprobe.studies.marecek.scenarios import MAIN, TRANSFORMER, UNTRAINED
from polyprobe.studies.marecek.translation import top_layer, translator_models
from polyprobe.studies.steps.structural import structural_jobs
from polyprobe.studies.steps.treebanks import dependency_job, read_sentences

_CHAIN = "neighbour chain"


def transformer_jobs(study: Study, kind: str = MAIN) -> list[LabelledJob]:
    return structural_jobs(study, translator_models(study, TRANSFORMER, kind), study.profile.structural.layers)


def top_layer_words(study: Study, kind: str) -> pd.DataFrame:
    return top_layer(study.gather(transformer_jobs(study, kind), "words"))


def structural_scores(study: Study) -> pd.DataFrame:
    """Fit the distance and depth probes to every Transformer, and score their trees on the treebank's test split.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each model and `layer`, with the columns of `probes.structural`.

    Examples:
        >>> from polyprobe import studies
        >>> scores = studies.structural_scores(studies.load("quick"))
        >>> scores.pivot(index="layer", columns="targets", values="uuas").shape
        (3, 3)
    """
    check_study(study)
    return study.gather(transformer_jobs(study), "scores")


def structural_words(study: Study) -> pd.DataFrame:
    """The head that the structural probe gives each test word.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each Transformer, `layer` and word: its `sentence` and that sentence's `length`, its `word_class`, its
        gold `head` and the `predicted` one. Heads count from 1, and 0 is the root.

    Examples:
        >>> from polyprobe import studies
        >>> words = studies.structural_words(studies.load("quick"))
        >>> uas = (words["head"] == words.predicted).groupby(words.layer).mean()
        >>> uas.index.tolist()
        [0, 1, 2]
    """
    check_study(study)
    return study.gather(transformer_jobs(study), "words")


def as_neighbour_chain(words: pd.DataFrame) -> pd.DataFrame:
    """The first model's rows, with each word's predicted head replaced by the next word. The last word is the root."""
    words = words[words.model == words.model.iloc[0]]
    position = words.groupby("sentence").cumcount() + 1
    next_word = (position + 1).where(position < words.length, 0)
    return words.assign(model=_CHAIN, predicted=next_word)


def structural_controls(study: Study) -> pd.DataFrame:
    """The heads that three controls give each test word.

    The controls are the untrained Transformers in the highest layer that was probed; the trained ones in layer 0, if
    that was probed; and the chain in which each word depends on the next.

    Args:
        study: From `studies.load`.

    Returns:
        Rows as in `structural_words`, for each `control`.

    Examples:
        >>> from polyprobe import studies
        >>> controls = studies.structural_controls(studies.load("quick"))
        >>> controls.control.unique().tolist()
        ['untrained model', 'layer 0', 'neighbour chain']
    """
    check_study(study)
    untrained = top_layer_words(study, UNTRAINED)
    by_control = {
        "untrained model": untrained,
        "layer 0": structural_words(study).query("layer == 0"),
        _CHAIN: as_neighbour_chain(untrained),
    }
    return pd.concat(by_control, names=["control"]).reset_index("control").reset_index(drop=True)


def tree_probes(study: Study) -> dict[str, TreeProbe]:
    """The fitted structural probes, for parsing new sentences and for `views.tree_explorer`.

    Args:
        study: From `studies.load`.

    Returns:
        For each Transformer's name, a probe like that of `probes.tree_probe`.

    Examples:
        >>> from polyprobe import studies
        >>> probe = studies.tree_probes(studies.load("quick"))["transformer de seed 1"]
        >>> probe.parse(["The", "dog", "sleeps"], layer=2).distances.shape
        (3, 3)
    """
    check_study(study)
    probes = {}
    for columns, job in study.run(transformer_jobs(study)):
        model_folder = study.store.folder(job.inputs["model"])
        probes[columns["model"]] = TreeProbe.load(study.store.folder(job), model_folder)
    return probes


def structural_sentences(study: Study) -> list[Sentence]:
    """The sentences that the structural probe is scored on.

    Args:
        study: From `studies.load`.

    Returns:
        The sample of the treebank's test split, as a list of `data.Sentence` with the treebank's trees.

    Examples:
        >>> from polyprobe import studies
        >>> len(studies.structural_sentences(studies.load("quick")))
        200
    """
    check_study(study)
    test_split = dependency_job(study, "test", study.profile.structural.test)
    return read_sentences(study.store.get(test_split))


EXPERIMENTS = {"structural probe": structural_scores}
