"""Where the two papers meet: the first's probes on the second's models, and the second's task on the first's."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from polyprobe.data.nli_pairs import LABELS, split_by_premise
from polyprobe.errors import NotAvailable
from polyprobe.experiments.study import Study, check_study
from polyprobe.probes.label_probe import SentenceProbe
from polyprobe.probes.probe import Fitting, evaluate
from polyprobe.probes.settings import Classifier
from polyprobe.probes.states import GivenVectors, States
from polyprobe.probes.task import vector_task
from polyprobe.runs.job import Cost, Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.studies.budur.fine_tuning import fine_tuning_job
from polyprobe.studies.marecek.probing import sentence_encoders
from polyprobe.studies.models import LabelledModel, ModelName, find_model, open_encoder, seeded_jobs
from polyprobe.studies.steps import costs, nli_pairs
from polyprobe.studies.steps.probing import probe_jobs
from polyprobe.text.languages import SOURCE
from polyprobe.text.moses import tokenise

NOTEBOOKS = [14]
_DEV_SHARE = 0.1  # of the training premises


def _first_english_pairs(study: Study) -> Job:
    if not study.profile.your_model.across_papers:
        raise NotAvailable("your_model.across_papers is false")
    return nli_pairs.english_pairs_job(study, study.dataset("nli")[0])


def fine_tuning_effect(study: Study) -> pd.DataFrame:
    """Probe the first of `nli.models` before and after it is fine-tuned on the first English NLI data set.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each `stage`, `seed`, `task` and `layer`, with the columns of `probes.sentence`.

    Examples:
        >>> from polyprobe import studies
        >>> studies.fine_tuning_effect(studies.load("quick")).stage.unique().tolist()
        ['before NLI', 'after NLI']
    """
    check_study(study)
    pairs = _first_english_pairs(study)
    setting = study.profile.nli.models[0]
    models = []
    for seed in study.profile.seeds:
        before = find_model(study, setting.source, seed, setting.revision)
        after = ModelName.trained_by(fine_tuning_job(study, before, pairs, study.profile.nli.training, seed))
        for stage, model in {"before NLI": before, "after NLI": after}.items():
            columns = {"model": setting.name, "trained_on": pairs.label, "seed": seed, "stage": stage}
            models.append(LabelledModel(columns, model.read_with(pooling="mean")))
    return study.gather(probe_jobs(study, models, scale=study.profile.your_model.scale), "scores")


def pair_features(premises: np.ndarray, hypotheses: np.ndarray) -> np.ndarray:
    """[u; v; |u − v|; u ∘ v] (Conneau et al. 2017), from two arrays of [pair, width] to one of [pair, 4 × width]."""
    return np.hstack([premises, hypotheses, np.abs(premises - hypotheses), premises * hypotheses])


def _classify_pairs(
    workspace: Workspace, model: Path, pairs: Path, classifier: Classifier, seed: int, **model_options: Any
) -> None:
    encoder = open_encoder(model, workspace.device, **model_options)
    training_pairs, scored = nli_pairs.read_pairs(pairs)
    train, dev = split_by_premise(training_pairs, _DEV_SHARE, seed)
    task = pd.concat([train.assign(split="train"), dev.assign(split="dev"), scored.assign(split="test")])

    words_of = {text: tokenise(text, SOURCE) for text in {*task.premise, *task.hypothesis}}
    layer = max(encoder.layers)
    states = States(encoder, layer)
    states.checkpoints = workspace.checkpoints
    vectors = states.of_sentences([words_of[text] for text in chain(task.premise, task.hypothesis)]).at(layer)
    premise_vectors, hypothesis_vectors = np.split(vectors, 2)  # each [pair, width]

    examples = vector_task(task[["split", "label"]])
    features = GivenVectors(pair_features(premise_vectors, hypothesis_vectors), examples)
    fitting = Fitting(classifier, seed, workspace.device, workspace.checkpoints)
    answers = evaluate(SentenceProbe, features, examples, None, fitting)["predictions"]
    predictions = scored.assign(
        predicted=answers.predicted.to_numpy(), confidence=answers.confidence.to_numpy(), truncated=False
    )
    nli_pairs.save_scores(workspace.folder, predictions, layer=layer, train_pairs=len(train), scale=classifier.scale)


def _frozen_nli_cost(job: Job, store: Store) -> Cost:
    encoder = costs.encoder_cost(job, store)
    train, scored = nli_pairs.estimated_sizes(job.inputs["pairs"])
    fit_seconds = costs.classifier_seconds(job.inputs["classifier"], 4 * encoder.width, len(LABELS), train, store)
    return Cost(encoder.seconds_for(train + scored) + fit_seconds, scored * nli_pairs.BYTES_PER_SCORED_PAIR)


FROZEN_NLI = Step(
    "frozen-nli", version=2, run=_classify_pairs, gpu=True, cost=_frozen_nli_cost, scores=("accuracy.parquet",)
)


def frozen_nli(study: Study) -> pd.DataFrame:
    """Do English NLI from the top layer of each translator's frozen encoder.

    The probing classifier reads the premise's vector u and the hypothesis's vector v as `[u; v; |u − v|; u ∘ v]`. Its
    settings are chosen on a tenth of the training premises.

    Args:
        study: From `studies.load`.

    Returns:
        A row for each model and scored `fold`, with its `accuracy`, and the `majority` label's, from 0 to 1.

    Examples:
        >>> from polyprobe import studies
        >>> studies.frozen_nli(studies.load("quick")).fold.unique().tolist()
        ['dev', 'test']
    """
    check_study(study)
    pairs = _first_english_pairs(study)
    jobs = seeded_jobs(FROZEN_NLI, sentence_encoders(study), pairs=pairs, classifier=study.profile.probing.classifier)
    return study.gather(jobs, "accuracy")


EXPERIMENTS = {"before and after NLI": fine_tuning_effect, "frozen NLI": frozen_nli}
