"""Every probe of the first study, on models that the user names."""

import os
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from polyprobe.config.languages import ListedModel
from polyprobe.data import examples
from polyprobe.encoders import Encoder
from polyprobe.encoders.batched import normed_layer
from polyprobe.encoders.edits import Edit
from polyprobe.encoders.protocol import chosen_layers
from polyprobe.errors import DownloadFailed, InputError, NoAttention, NotAvailable
from polyprobe.experiments.source_line import MEASUREMENT
from polyprobe.experiments.study import LabelledJob, ResultsAreRead, Study, check_study
from polyprobe.formats.files import PathLike
from polyprobe.probes import attention
from polyprobe.probes.fitted_trees import TreeProbe
from polyprobe.runs.job import Job
from polyprobe.studies.listed_models import find_listed_model
from polyprobe.studies.models import LabelledModel, ModelName, find_model, name_or_path
from polyprobe.studies.steps.attention import attention_jobs, in_chosen_readings
from polyprobe.studies.steps.probing import control_scores, probe_jobs, repeat_warnings
from polyprobe.studies.steps.structural import structural_jobs
from polyprobe.studies.steps.tasks import with_sentences

NOTEBOOKS = [14]
# Raise it when a user's model would give other states. A step's version would redo our translators' jobs too.
_READING_VERSION = 2
_EDITS_FOLDER = ".edits"  # of the store


def your_model(study: Study, model: PathLike | ListedModel | None = None) -> "ProbedModel":
    """Load a model of your own, to run the study's probes on it.

    The profile's `your_model` section says which layers are probed, and how states are pooled.

    Args:
        study: From `studies.load`.
        model: Whatever `encoders.load` opens, or a tiny model such as "tiny:english", which is pretrained on the spot.
            An entry of one of the profile's lists of models keeps its revision. By default, `your_model.source`.

    Returns:
        The model in this study, with a method for each probe. Their results are stored like any other job's.

    Examples:
        >>> from polyprobe import studies
        >>> studies.your_model(studies.load("quick"), "tiny:english")
        tiny:english: layers 0, 1, 2; pooling: mean; subwords: mean
    """
    check_study(study)
    settings = study.profile.your_model
    try:
        if isinstance(model, ListedModel):
            return ProbedModel(study, find_listed_model(study, model))
        source = settings.source if model is None else model
        revision = settings.revision if source == settings.source else None
        return ProbedModel(study, find_model(study, name_or_path(study, source), revision=revision))
    except NotAvailable as error:
        # A notebook about one model cannot go on without it, so this is a failure and not a row "not run".
        raise DownloadFailed(str(error)) from None


def your_models(study: Study, models: PathLike | Sequence[PathLike] | None = None) -> list["ProbedModel"]:
    """Load several models of your own, each as `your_model` does.

    Args:
        study: From `studies.load`.
        models: One model or a list of them. By default, the profile's `your_model.source` and `your_model.others`.

    Returns:
        The models in this study, in the same order. No two have the same `name`.

    Examples:
        >>> from polyprobe import studies
        >>> probed_models = studies.your_models(studies.load("quick"), ["tiny:english", "tiny:multilingual"])
        >>> [probed.name for probed in probed_models]
        ['tiny:english', 'tiny:multilingual']
    """
    check_study(study)
    if models is None:
        probed_models = [your_model(study, model) for model in (None, *study.profile.your_model.others)]
    elif isinstance(models, str | os.PathLike):
        probed_models = [your_model(study, models)]
    else:
        probed_models = [your_model(study, model) for model in models]
    if not probed_models:
        raise InputError("No model is named. Give one, a list of them, or None for the profile's.")

    names = [probed.name for probed in probed_models]
    for number, probed in enumerate(probed_models, start=1):
        if names.count(probed.name) > 1:  # Two folders may both be called `checkpoint-500`.
            probed.name = f"{probed.name} ({number})"
    return probed_models


def _reading_options(study: Study) -> dict[str, Any]:
    """The profile's arguments for `open_encoder`. Defaults are left out, so that they stay out of the jobs' keys."""
    settings = study.profile.your_model
    names = {"subwords", "language", "subword_model", "spacing", "precision", "dtype"}
    options = settings.model_dump(include=names, exclude_defaults=True)
    options["pooling"] = settings.pooling
    options["reading"] = _READING_VERSION
    if "subword_model" in options:
        options["subword_model"] = Path(options["subword_model"]).expanduser().absolute()
    return options


class ProbedModel:
    """A model in a study, from `studies.your_model`. Where a probe has a seed, its table has rows for each.

    Attributes:
        name: What the tables call the model.

    Examples:
        >>> from polyprobe import studies
        >>> probed = studies.your_model(studies.load("quick"))
        >>> probed.probing_scores().query("task == 'Tense'").layer.tolist()
        [0, 1, 2]
        >>> probed.tree_probe().parse(["The", "dog", "sleeps"], layer=1).depths.shape
        (3,)
    """

    def __init__(self, study: Study, model: ModelName) -> None:
        self.name = model.name
        self._study = study
        self._settings = study.profile.your_model
        self._model = model.read_with(**{**_reading_options(study), **model.options})
        if isinstance(model.weights, Job):
            study.store.get(model.weights)  # also in a plan, which then lists this job even if no probe can be run
        self._opened: Callable[[], Encoder | None] = lambda: None
        if not study.is_plan:
            repr(self)  # This opens the model, and so refuses a wrong one at once.
        if isinstance(model.weights, Path) and model.weights.is_file():
            # An OpenNMT-py checkpoint reads other files too, which must be in the jobs' keys.
            other_files = getattr(self.encoder, "files", None)
            if other_files:
                self._model = self._model.read_with(beside=other_files)

    @property
    def encoder(self) -> Encoder:
        """The loaded model, for `probes` and the explorers."""
        encoder = self._opened()
        if encoder is None:
            encoder = self._model.open(self._study)
            self._opened = weakref.ref(encoder)  # A model that nobody holds makes room on the GPU for the next one.
        return encoder

    @cached_property
    def _layers(self) -> tuple[int, ...]:
        """The layers that are probed. It refuses one that the model lacks."""
        return chosen_layers(self.encoder, self._settings.layers)

    @cached_property
    def _normed_layer(self) -> int | None:
        return normed_layer(self.encoder)

    def __repr__(self) -> str:
        parts = [
            "layers " + ", ".join(str(layer) for layer in self._layers),
            f"pooling: {self._settings.pooling}",
            f"subwords: {self._settings.subwords}",
        ]
        if self._normed_layer in self._layers:
            parts.append(f"layer {self._normed_layer} after the final norm")
        if self._settings.spacing == "words":
            parts.append("a space before every word")
        if self._settings.precision == "bfloat16":
            parts.append("states in bfloat16")
        if "dtype" in self._model.options:
            parts.append(f"weights in {self._model.options['dtype']}")
        if self._model.revision:
            parts.append(f"commit {self._model.revision[:7]}")
        return f"{self.name}: {'; '.join(parts)}"

    def edited(self, edit: Edit) -> "ProbedModel":
        """Return the same model with an edit, which enters the keys of its jobs. This one stays as it is.

        Args:
            edit: From `behaviour.erase`, `flip` or `silence`.
        """
        self.encoder.edited(edit)  # This refuses an edit that does not fit.
        path = self._study.store.root / _EDITS_FOLDER / f"{edit.fingerprint}.safetensors"
        if not path.exists():
            edit.save(path)
        model = self._model.read_with(edits=[*self._model.options.get("edits", []), path])
        return ProbedModel(self._study, replace(model, name=f"{self.name} ({edit})"))

    def source(self, *roles: str) -> str:
        """The line of `Study.source`, followed by the model and how it is read.

        Args:
            *roles: The catalog's roles whose data went into the result. With none, the text is the user's own.
        """
        is_real_model = not isinstance(self._model.weights, Job)
        study_line = MEASUREMENT if is_real_model and not roles else self._study.source(*roles)
        return f"{study_line} Model {self!r}."

    def probing_scores(self) -> pd.DataFrame:
        """A row for each task and layer, with the columns of `probes.sentence`."""
        scores = self._study.gather(self._probe_jobs(self._with_each_seed()), "scores")
        repeat_warnings(scores)
        return scores.assign(final_norm=scores.layer == self._normed_layer)

    def probing_examples(self) -> pd.DataFrame:
        """A row for each task, layer and test sentence, for `views.confusion_explorer`."""
        predictions = self._study.gather(self._probe_jobs(self._with_each_seed()), "predictions")
        return with_sentences(self._study, predictions)

    def probing_controls(self) -> pd.DataFrame | None:
        """As `studies.probing_controls`, with every layer of the untrained copy. None if `controls` is off."""
        if not self._settings.controls:
            return None
        trained = self._probe_jobs(self._with_each_seed()[:1])
        untrained = self._probe_jobs([self._untrained_copy()])
        return control_scores(self._study, trained, untrained, same_wave=trained)

    def attention_by_head(self) -> pd.DataFrame:
        """Eq. 3-6 for every head, under the profile's readings. Empty for a model with no self-attention."""
        if not self._study.is_plan and not self._has_self_attention():
            return pd.DataFrame()
        jobs = attention_jobs(self._study, [LabelledModel({"model": self.name}, self._model)])
        heads = self._study.gather(jobs, "scores")
        return in_chosen_readings(self._study, heads).reset_index(drop=True)

    def structural_scores(self) -> pd.DataFrame:
        """A row for each layer, with the columns of `probes.structural`."""
        scores = self._study.gather(self._structural_jobs(self._with_each_seed()), "scores")
        repeat_warnings(scores)
        return scores

    def structural_controls(self) -> pd.DataFrame | None:
        """The `structural_scores` of the untrained copy. None if `controls` is off."""
        if not self._settings.controls:
            return None
        return self._study.gather(self._structural_jobs([self._untrained_copy()]), "scores")

    def tree_probe(self) -> TreeProbe:
        """The first seed's fitted structural probe, for `views.tree_explorer`."""
        first_seed = self._structural_jobs(self._with_each_seed())[0]
        return TreeProbe.load(self._study.store.get(first_seed.job), self.encoder)

    def _with_each_seed(self) -> list[LabelledModel]:
        return [LabelledModel({"model": self.name, "seed": seed}, self._model) for seed in self._study.profile.seeds]

    def _untrained_copy(self) -> LabelledModel:
        seed = self._study.profile.controls.untrained[0]
        untrained = self._model.untrained(seed)
        return LabelledModel({"model": f"{self.name}, untrained", "seed": seed}, untrained)

    def _probe_jobs(self, models: list[LabelledModel]) -> list[LabelledJob]:
        return probe_jobs(self._study, models, layers=self._settings.layers, scale=self._settings.scale)

    def _structural_jobs(self, models: list[LabelledModel]) -> list[LabelledJob]:
        return structural_jobs(self._study, models, self._settings.layers, self._settings.scale)

    def _has_self_attention(self) -> bool:
        """Found by scoring one sentence."""
        try:
            attention(self.encoder, examples()[:1])
        except NoAttention:
            return False
        return True


def _with_each_model(method: Callable[[ProbedModel], object], study: Study) -> None:
    for probed in your_models(study):
        with suppress(ResultsAreRead):  # a plan goes on with the next model
            method(probed)


EXPERIMENTS = {
    "your model: probing": partial(_with_each_model, ProbedModel.probing_scores),
    "your model: attention": partial(_with_each_model, ProbedModel.attention_by_head),
    "your model: structure": partial(_with_each_model, ProbedModel.structural_scores),
    "your model: probing controls": partial(_with_each_model, ProbedModel.probing_controls),
    "your model: untrained structure": partial(_with_each_model, ProbedModel.structural_controls),
}
