"""The model that an entry of a profile's list names: as it was published, or after fine-tuning on NLI."""

from dataclasses import replace

from polyprobe.config.languages import ListedModel
from polyprobe.errors import InputError, suggest
from polyprobe.experiments.study import Study
from polyprobe.studies.budur.transfer_jobs import training_job, training_sets
from polyprobe.studies.models import ModelName, find_model, name_or_path


def find_listed_model(study: Study, listed: ListedModel) -> ModelName:
    model = find_model(study, name_or_path(study, listed.source), revision=listed.revision)
    if listed.fine_tuned_on:
        model = _fine_tuned(study, model, listed.fine_tuned_on)
    if listed.dtype != "float32":  # the defaults stay out of the jobs' keys
        model = model.read_with(dtype=listed.dtype)
    if listed.spacing != "text":
        model = model.read_with(spacing=listed.spacing)
    return replace(model, name=listed.shown_name())


def _fine_tuned(study: Study, model: ModelName, trained_on: str) -> ModelName:
    """The very model that the transfer study trains from the profile's first seed."""
    if study.profile.nli.transfer is None:
        raise InputError("`fine_tuned_on` names a set of nli.transfer.train. Add that section to the profile.")
    sets = training_sets(study)
    if trained_on not in sets:
        raise InputError(f"nli.transfer.train has no set '{trained_on}'. {suggest(trained_on, sets)}")
    return ModelName.trained_by(training_job(study, model, sets[trained_on], study.profile.seeds[0]))
