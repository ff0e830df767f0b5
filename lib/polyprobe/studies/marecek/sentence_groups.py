"""Each model's scores without each group of test sentences, for `stats.jackknife`.

Every function here gives a table like that of the whole test set, with one more column: `without`, the group that was
left out. The stored tables hold only numbers, so they travel with a study's scores where predictions do not.
"""

from pathlib import Path
from typing import Any
from zlib import crc32

import pandas as pd

from polyprobe.experiments.study import LabelledJob, Study
from polyprobe.nmt.scoring import bleu_metric
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.studies.marecek.attention import COUNTS, translator_attention_jobs
from polyprobe.studies.marecek.probing import sentence_encoders
from polyprobe.studies.marecek.scenarios import TRANSFORMER
from polyprobe.studies.marecek.structure import top_layer_words
from polyprobe.studies.marecek.translation import decoding_jobs
from polyprobe.studies.models import open_encoder
from polyprobe.studies.steps.attention import in_chosen_readings, score_attention
from polyprobe.studies.steps.probing import probe_jobs
from polyprobe.studies.steps.tasks import read_task
from polyprobe.studies.steps.treebanks import read_sentences

_SCORES_FILE = "scores.parquet"


def _group_count(study: Study) -> int:
    assert study.profile.arms is not None
    return study.profile.arms.sentence_groups


def sums_without_each_group(rows: pd.DataFrame, keys: list[str], counts: list[str], groups: int) -> pd.DataFrame:
    """For each `group` of the rows, the sums of `counts` over all the other rows, by `keys`."""
    tables = []
    for group in range(groups):
        sums = rows[rows.group != group].groupby(keys, sort=False)[counts].sum()
        tables.append(sums.reset_index().assign(without=group))
    return pd.concat(tables, ignore_index=True)


def _group_bleu(workspace: Workspace, translations: Path, groups: int) -> None:
    rows = []
    for language, pairs in pd.read_parquet(translations / "translations.parquet").groupby("language"):
        metric = bleu_metric(list(pairs.reference), str(language))
        group_of_pair = pd.RangeIndex(len(pairs)) % groups
        for group in range(groups):
            others = pairs[group_of_pair != group]
            score = metric.corpus_score(list(others.translation), [list(others.reference)]).score
            rows.append((language, group, score))
    pd.DataFrame(rows, columns=["language", "without", "bleu"]).to_parquet(workspace.folder / _SCORES_FILE)


def _group_accuracies(workspace: Workspace, probes: dict[str, Path], tasks: dict[str, Path], groups: int) -> None:
    """A sentence's group comes from its source, so that it is the same in every task that has that source."""
    answers = []
    for name, folder in probes.items():
        task = read_task(tasks[name], name)
        sources = task.source if "source" in task else task.sentence
        group_of_example = sources.map(lambda text: crc32(text.encode()) % groups).to_numpy()
        rows = pd.read_parquet(folder / "predictions.parquet")
        is_right = rows.label == rows.predicted
        answers.append(rows.assign(task=name, group=group_of_example[rows.example], correct=is_right, examples=1))
    counts = sums_without_each_group(pd.concat(answers), ["task", "layer"], ["correct", "examples"], groups)
    counts.to_parquet(workspace.folder / _SCORES_FILE)


def _group_attention(
    workspace: Workspace,
    model: Path,
    sentences: Path,
    threshold: float | None,
    whole_sentence: bool,
    groups: int,
    **model_options: Any,
) -> None:
    """The heads of a layer are pooled."""
    encoder = open_encoder(model, workspace.device, **model_options)
    trees = read_sentences(sentences)
    tables = []
    for group in range(min(groups, len(trees))):
        tables.append(score_attention(encoder, trees[group::groups], threshold, whole_sentence).assign(group=group))
    rows = pd.concat(tables)
    keys = [column for column in ("target", "reading", "layer") if column in rows]
    sums_without_each_group(rows, keys, COUNTS, groups).to_parquet(workspace.folder / _SCORES_FILE)


GROUP_BLEU = Step("group-bleu", version=1, run=_group_bleu, scores=(_SCORES_FILE,))
GROUP_ACCURACIES = Step("group-accuracies", version=1, run=_group_accuracies, scores=(_SCORES_FILE,))
GROUP_ATTENTION = Step("group-attention", version=1, run=_group_attention, gpu=True, scores=(_SCORES_FILE,))


def bleu(study: Study, kind: str) -> pd.DataFrame:
    jobs = [
        LabelledJob(columns, GROUP_BLEU.job(job.label, translations=job, groups=_group_count(study)))
        for columns, job in decoding_jobs(study, kind=kind, with_second_test=False)
    ]
    return study.gather(jobs, "scores")


def accuracies(study: Study, kind: str) -> pd.DataFrame:
    """One job counts for all the tasks of a model."""
    models = sentence_encoders(study, kind)
    probes_of_model: dict[str, dict[str, Job]] = {model.columns["model"]: {} for model in models}
    for columns, probe in probe_jobs(study, models):
        probes_of_model[columns["model"]][columns["task"]] = probe
    jobs = []
    for columns, _ in models:
        probes = probes_of_model[columns["model"]]
        tasks = {name: probe.inputs["tasks"] for name, probe in probes.items()}
        job = GROUP_ACCURACIES.job(columns["model"], probes=probes, tasks=tasks, groups=_group_count(study))
        jobs.append(LabelledJob(columns, job))
    counts = study.gather(jobs, "scores")
    return counts.assign(accuracy=counts.correct / counts.examples)


def attention(study: Study, kind: str, architecture: str) -> pd.DataFrame:
    jobs = [
        LabelledJob(columns, GROUP_ATTENTION.job(job.label, groups=_group_count(study), **job.inputs))
        for columns, job in translator_attention_jobs(study, kind, architecture)
    ]
    return study.gather(jobs, "scores")


def self_attention(study: Study, kind: str) -> pd.DataFrame:
    return in_chosen_readings(study, attention(study, kind, TRANSFORMER))


def structural_words(study: Study, kind: str) -> pd.DataFrame:
    """The top layer only. The words' rows are stored with the scores, so this needs no job of its own."""
    words = top_layer_words(study, kind)
    words = words[["model", "layer", "sentence", "length", "word_class", "head", "predicted"]]
    groups = _group_count(study)
    tables = [words[words.sentence % groups != group].assign(without=group) for group in range(groups)]
    return pd.concat(tables, ignore_index=True)
