"""The models of the study of use, and each treebank's task and pairs."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from polyprobe import data
from polyprobe.config.use import EditedModel
from polyprobe.data import Sentence
from polyprobe.encoders import Encoder
from polyprobe.errors import InputError, NotAvailable, suggest
from polyprobe.experiments.study import PROVENANCE, RUN, LabelledJob, Study, check_study, not_run
from polyprobe.runs.job import Absent, Job, Step, Workspace
from polyprobe.studies.across_languages.fitting import models_by_name
from polyprobe.studies.across_languages.treebanks import Splits, TreebankInputs, listed_inputs, read_splits
from polyprobe.studies.models import ModelName
from polyprobe.studies.steps import costs, rates
from polyprobe.studies.steps.pretraining import PRETRAIN, TEXT
from polyprobe.text.languages import SOURCE

Selection = dict[str, Any]  # the arguments of `make_task` or of `make_pairs`, but for the splits


class UseInputs(NamedTuple):
    """What `studies.use_inputs` gives: the arguments of `behaviour.use`."""

    encoder: Encoder
    task: pd.DataFrame
    pairs: pd.DataFrame


def use_models(study: Study) -> dict[str, tuple[ModelName, EditedModel]]:
    """Each model that can be had, with its entry in the profile."""
    entries = {entry.shown_name(): entry for entry in study.profile.use.models}
    models = {}
    for name, model in models_by_name(study, list(entries.values())).items():
        model = _with_own_pretraining(study, model).read_with(subwords=entries[name].subwords)
        _check_layers(model, entries[name])
        models[name] = (model, entries[name])
    return models


def _with_own_pretraining(study: Study, model: ModelName) -> ModelName:
    """To learn agreement, a tiny model needs longer sentences than NLI has, and more training."""
    shape = study.profile.use.pretraining
    if shape is None or not isinstance(model.weights, Job) or model.weights.step != PRETRAIN:
        return model
    english = study.files.one(study.dataset("parallel").corpora[0][SOURCE])
    text = TEXT.job("English text", files=[english], pairs=[], sentences=shape.sentences, shards=shape.shards)
    return replace(
        model, weights=PRETRAIN.job("BERT for agreement", text=text, shape=shape, seed=study.profile.seeds[0])
    )


def _check_layers(model: ModelName, entry: EditedModel) -> None:
    """By the model's configuration alone, so that a plan refuses them too."""
    is_folder_of_ours = isinstance(model.weights, Path) and not (model.weights / "config.json").is_file()
    if entry.layers is None or isinstance(model.revision, Absent) or is_folder_of_ours:
        return
    top_layer = rates.hub_config(costs.config_json(model.weights, model.revision)).num_hidden_layers
    if max(entry.layers) > top_layer:
        raise InputError(f"{model.name} has the layers 0 to {top_layer}, not {max(entry.layers)}. Correct use.models.")


def use_treebanks(study: Study) -> dict[str, TreebankInputs]:
    return listed_inputs(study, study.profile.use.treebanks, limit=None)


def task_selection(study: Study) -> Selection:
    return study.profile.use.model_dump(include={"feature", "values", "parts_of_speech", "sentences"})


def pair_selection(study: Study) -> Selection:
    return study.profile.use.model_dump(include={"feature", "values", "pairs"})


def make_task(
    splits: Splits, feature: str, values: list[str] | None, parts_of_speech: list[str] | None, sentences: int | None
) -> pd.DataFrame:
    def label(sentence: Sentence, word: int) -> str | None:
        value = sentence.feats[word].get(feature) if sentence.feats else None
        has_tag = parts_of_speech is None or sentence.upos[word] in parts_of_speech
        return value if has_tag and (values is None or value in values) else None

    if not any(label(sentence, word) for sentence in splits["train"] for word in range(len(sentence.words))):
        raise NotAvailable(f"No training word has {feature} as use.values and use.parts_of_speech ask. Correct those.")
    return data.word_task(label, *(splits[split][:sentences] for split in ("train", "dev", "test")))


def make_pairs(splits: Splits, feature: str, values: list[str] | None, pairs: int) -> pd.DataFrame:
    """The edits are fitted to train alone, so pairs come from dev and test. Those are in a random order already."""
    with warnings.catch_warnings(record=True) as reasons:
        warnings.simplefilter("always")
        try:
            found = data.agreement_pairs(splits["test"] + splits["dev"], feature, lexicon=splits["train"])
        except InputError as error:
            raise NotAvailable(str(error)) from None
    if values is not None:
        found = found[found.value.isin(values) & found.bad_value.isin(values)]
    if found.empty:
        raise NotAvailable(str(reasons[0].message) if reasons else "No pair has the values in use.values.")
    return found.groupby("value").head(max(1, pairs // found.value.nunique())).reset_index(drop=True)


def _count_pairs(workspace: Workspace, treebank: TreebankInputs, selection: Selection) -> None:
    try:
        pairs = make_pairs(read_splits(**treebank), **selection)
        rows = [
            {"value": value, "pairs": len(rows), "agreement": pairs.attrs["agreement"][value], "status": RUN}
            for value, rows in pairs.groupby("value")
        ]
    except NotAvailable as error:
        rows = [{"value": "", "pairs": 0, "agreement": float("nan"), "status": not_run(error)}]
    pd.DataFrame(rows).to_parquet(workspace.folder / "counts.parquet")


AGREEMENT_COUNTS = Step("agreement-counts", version=1, run=_count_pairs, scores=("counts.parquet",))


def agreement_counts(study: Study) -> pd.DataFrame:
    """Count the agreement pairs that the study makes from each treebank, and say why a treebank gives none.

    Args:
        study: From `studies.load`. The profile's `use` lists the treebanks.

    Returns:
        A row for each `language` and `value` of the subject, with its number of `pairs`, the share of such subjects
        with which the treebank's verb is in `agreement`, and the `status`.

    Examples:
        >>> from polyprobe import studies
        >>> studies.agreement_counts(studies.load("quick")).value.tolist()
        ['Plur', 'Sing']
    """
    check_study(study)
    jobs = []
    for language, treebank in use_treebanks(study).items():
        job = AGREEMENT_COUNTS.job(f"Pairs of {language}", treebank=treebank, selection=pair_selection(study))
        jobs.append(LabelledJob({"language": language}, job))
    return study.gather(jobs, "counts").drop(columns=PROVENANCE)


def use_inputs(study: Study, model: str | None = None, language: str | None = None) -> UseInputs:
    """Load one of the study's models, with one treebank's task and pairs.

    Args:
        study: From `studies.load`.
        model: The name of one of the profile's `use.models`. By default, the first.
        language: One of its `use.treebanks`. By default, the first.

    Returns:
        The `encoder`, the `task` and the `pairs`, which are the first arguments of `behaviour.use`.

    Examples:
        >>> from polyprobe import studies
        >>> encoder, task, pairs = studies.use_inputs(studies.load("quick"))
        >>> sorted(set(task.label)), pairs.paradigm[0]
        (['Plur', 'Sing'], 'subject-verb Number')
    """
    check_study(study)
    treebank = _chosen(use_treebanks(study), language, "language")
    model_name, _ = _chosen(use_models(study), model, "model")
    splits = read_splits(**treebank)
    task = make_task(splits, **task_selection(study))
    return UseInputs(model_name.open(study), task, make_pairs(splits, **pair_selection(study)))


def _chosen(by_name: dict[str, Any], name: str | None, kind: str) -> Any:
    if name is not None and name not in by_name:
        raise InputError(f"The study has no {kind} '{name}'. {suggest(name, by_name)}")
    return by_name[name or next(iter(by_name))]


EXPERIMENTS = {"use: pairs": agreement_counts}
