"""The one way to name a model in a study.

| The model is | Name it by |
|---|---|
| On the Hugging Face hub | `find_model(study, "google-bert/bert-base-cased")` |
| In a folder or a checkpoint | `find_model(study, path)` |
| Tiny, and pretrained on the spot | `find_model(study, "tiny:english")` |
| Trained here | `ModelName.trained_by(job)` |
| In a profile's list | `listed_models.find_listed_model(study, entry)` |
| The untrained copy of any of these | `model.untrained(seed)` |

A `ModelName` is only a name, and loads nothing. `ModelName.job_inputs` puts it into a job, and inside the job
`open_encoder` turns those inputs into an encoder.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from polyprobe import encoders
from polyprobe.config.budur import TINY_SOURCES
from polyprobe.encoders import Encoder
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.encoders.edits import load_edit
from polyprobe.encoders.loading import local_path, untrained_on
from polyprobe.errors import InputError, suggest
from polyprobe.experiments.study import Columns, LabelledJob, Study
from polyprobe.formats.files import PathLike
from polyprobe.probes.states import States
from polyprobe.runs import provenance
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.studies.steps.pretraining import pretraining_job, text_job
from polyprobe.training.device import pick_device

_TINY_PREFIX = "tiny:"
_COMMIT = re.compile("[0-9a-f]{40}")
_last_opened: dict[str, Any] = {}  # the `encoder` and the `states` that were opened last, and their keys


@dataclass(frozen=True)
class ModelName:
    """Which weights to use, and how to read them.

    Attributes:
        name: What tables call the model.
        weights: A hub name, a path, or the job that trains the model.
        revision: A hub model's commit. It is in every job's key, so new weights under an old name give new jobs.
        options: Arguments for `open_encoder`, such as `pooling`.
    """

    name: str
    weights: str | Path | Job
    revision: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def trained_by(cls, job: Job) -> "ModelName":
        return cls(job.label, job)

    def read_with(self, **options: Any) -> "ModelName":
        """The same weights, with more arguments for `open_encoder`."""
        return replace(self, options={**self.options, **options})

    def untrained(self, seed: int) -> "ModelName":
        """The same architecture and tokenizer, with fresh weights drawn from this seed."""
        options = {name: value for name, value in self.options.items() if name != "edits"}
        return replace(self, name=f"{self.name}, untrained", options=options | {"untrained": seed})

    def job_inputs(self, weights_as: str = "model") -> dict[str, Any]:
        """The inputs by which a job names this model. The weights are the input called `weights_as`."""
        inputs = {weights_as: self.weights, **self.options}
        if self.revision is not None:
            inputs["revision"] = self.revision
        return inputs

    def open(self, study: Study) -> Encoder:
        """Load the model here and now. One that is trained here is trained first, if it is missing."""
        inputs = self.job_inputs()
        if isinstance(self.weights, Job):
            inputs["model"] = study.store.get(self.weights)
        return open_encoder(device=study.profile.compute.device, **inputs)


class LabelledModel(NamedTuple):
    """A model, with the columns that go in front of its results. They include `model`, and a probe's `seed`."""

    columns: Columns
    model: ModelName


def seeded_jobs(step: Step, models: Sequence[LabelledModel], **inputs: Any) -> list[LabelledJob]:
    """A job of this step for each model, with the `seed` among its columns."""
    return [
        LabelledJob(columns, step.job(columns["model"], **inputs, seed=columns["seed"], **model.job_inputs()))
        for columns, model in models
    ]


def is_tiny_name(source: str) -> bool:
    return source.startswith(_TINY_PREFIX)


def is_hub_name(source: str) -> bool:
    return not is_tiny_name(source) and not Path(source).expanduser().is_dir()


def find_model(study: Study, source: str | Path, seed: int | None = None, revision: str | None = None) -> ModelName:
    """The model that a user's setting names: a tiny one, a folder, a hub name, or any `Path`.

    A tiny model is pretrained from `seed`, by default the profile's first. A hub model's `revision` is resolved to a
    commit. NotAvailable is raised for a hub model that cannot be had.
    """
    if isinstance(source, str) and is_hub_name(source):
        commit = study.hub_commit(source, revision)
        provenance.note_hub_model(source, revision, commit)
        return ModelName(source, source, revision=commit)
    if revision:
        raise InputError(f"{source} is not on the hub, so it has no revision. Leave `revision` out.")
    if isinstance(source, str) and is_tiny_name(source):
        if source not in TINY_SOURCES:
            raise InputError(f"There is no model '{source}'. {suggest(source, TINY_SOURCES)}")
        text = text_job(study, source.removeprefix(_TINY_PREFIX))
        return ModelName(source, pretraining_job(study, text, study.profile.seeds[0] if seed is None else seed))
    path = Path(source).expanduser().absolute()
    provenance.note_local_model(path)
    return ModelName(path.name, path)


def name_model(study: Study, source: str, seed: int, revision: str | None) -> ModelName:
    """As `find_model`, for a model that will not be loaded. The hub is not asked about one at a fixed commit."""
    if is_hub_name(source) and revision and _COMMIT.fullmatch(revision):
        provenance.note_hub_model(source, revision, revision)
        return ModelName(source, source, revision=revision)
    return find_model(study, source, seed, revision)


def name_or_path(study: Study, source: PathLike) -> str | Path:
    """The path of a model on this machine, or else its name. The study remembers a path that leads nowhere."""
    if is_tiny_name(str(source)):
        return str(source)
    try:
        return local_path(source) or str(source)
    except InputError:
        study.paths_out_of_reach.add(str(source))
        raise


def open_encoder(
    model: Path | str, device: str, beside: list[Path] | None = None, reading: int = 1, **options: Any
) -> Encoder:
    """Load the model that `ModelName.job_inputs` names.

    The jobs of one model run one after another in one worker. So the last model is kept.

    Args:
        model: A hub name, a folder or a checkpoint.
        device: Where the model runs.
        beside: The other files that a checkpoint reads, such as its subword model. They are an input so that they are
            in the job's key. The input's name is in stored keys too, and so cannot change.
        reading: The version of the way in which a user's model is read. It too is an input only for the key's sake.
        **options: `untrained`, a seed for fresh weights; the `precision` of states; the files of `edits`; and
            those of `encoders.load`.
    """
    if isinstance(model, str):
        files = []
    elif model.is_dir():
        files = sorted(model.iterdir())
    else:
        files = [model, *(beside or [])]
    file_dates = tuple(path.stat().st_ctime_ns for path in files)
    key = (model, file_dates, device, sorted({"pooling": "mean", **options}.items()))
    if _last_opened.get("key") != key:
        _last_opened.clear()  # This frees the device for the next model.
        _last_opened.update(key=key, encoder=_load_encoder(model, device, **options))
    return _last_opened["encoder"]


def open_states(
    workspace: Workspace, model: Path | str, layers: list[int] | None, data: object, **options: Any
) -> States:
    """The states of the model that `open_encoder` gives. The next job on the same `data` reads them again."""
    encoder = open_encoder(model, workspace.device, **options)
    if _last_opened.get("states key") != (layers, data):
        _last_opened.update({"states key": (layers, data), "states": States(encoder, layers)})
    states = _last_opened["states"]
    states.checkpoints = workspace.checkpoints
    return states


def _load_encoder(
    model: Path | str,
    device: str,
    untrained: int | None = None,
    precision: str = "float32",
    edits: Sequence[Path] = (),
    **options: Any,
) -> Encoder:
    if untrained is None:
        encoder = encoders.load(model, device=device, **options)
    else:
        encoder = untrained_on(pick_device(device), encoders.load(model, device="cpu", **options), untrained)
    assert isinstance(encoder, BatchedEncoder)
    encoder.precision = precision
    for path in edits:
        encoder = encoder.edited(load_edit(path))
    return encoder
