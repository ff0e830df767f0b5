"""Time the training of one model of each kind in the profile `paper`, and work out the hours for all its translators.

The timings are those of `polyprobe plan`.
"""

from collections import Counter
from typing import NamedTuple

import torch

from polyprobe.config import load_profile
from polyprobe.config.profile import Profile
from polyprobe.folders import shipped_root
from polyprobe.runs.process import torch_settings
from polyprobe.selfcheck._worker import OK, Result
from polyprobe.studies.marecek.scenarios import model_settings, specs
from polyprobe.studies.steps import costs, rates
from polyprobe.training.device import pick_device

_SECONDS_PER_HOUR = 3600


class Size(NamedTuple):
    """How large the timed work is."""

    name: str
    overrides: tuple[str, ...]  # of the profile `paper`
    sentence_length: int  # the mean, in subwords

    def profile(self) -> Profile:
        return load_profile(shipped_root() / "params" / "paper.yaml", self.overrides)


PAPER = Size("the papers' size", overrides=(), sentence_length=30)
REHEARSAL = Size(
    "a tiny size, which says nothing about the papers' size",
    overrides=(
        "corpus.merges=100",
        "transformer.model={encoder_layers: 1, decoder_layers: 1, width: 16, heads: 2, feed_forward: 16}",
        "transformer.training.batch_tokens=32",
        "bridge.model={encoder_layers: 1, decoder_layers: 1, width: 16, bridge_hidden: 16}",
        "bridge.training.batch_tokens=32",
        "nli.morphology.pretraining={vocabulary: 100, layers: 1, width: 16, heads: 2}",
    ),
    sentence_length=4,
)


def translator_counts(size: Size) -> Counter[int]:
    """How many translators the profile trains with each number of bridge heads. A Transformer has 0."""
    return Counter(spec.bridge_heads for spec in specs(size.profile()))


def time_translator(bridge_heads: int, size: Size, device_name: str) -> Result:
    """The result's `hours` are for all translators of this kind, one after another."""
    profile = size.profile()
    settings = model_settings(profile, bridge_heads)
    recipe = settings.training
    assert recipe.updates is not None
    device = pick_device(device_name)

    merges = profile.corpus.merges
    with torch_settings(device_name, torch.get_num_threads()):
        seconds = rates.translator_rates(
            settings.model, bridge_heads, recipe, merges, size.sentence_length, device
        ).update
    models = translator_counts(size)[bridge_heads]
    hours = models * recipe.updates * seconds / _SECONDS_PER_HOUR
    figures = {"seconds per update": seconds, "models": models, "updates per model": recipe.updates, "hours": hours}
    text = f"{seconds:.3f} s an update, so {hours:.1f} hours for {models} models of {recipe.updates:,} updates"
    return Result(OK, figures, text)


def time_bert(size: Size, device_name: str) -> Result:
    """Time BERT's encoder with the batches of pretraining and of fine-tuning."""
    settings = size.profile().nli
    shape = settings.morphology.pretraining
    config = costs.bert_config_json(shape)
    trainings = {
        "pretraining": (shape.training, shape.batch_size),
        "fine-tuning": (settings.training, settings.training.batch_size),
    }
    device = pick_device(device_name)
    figures = {}
    phrases = []
    with torch_settings(device_name, torch.get_num_threads()):
        for name, (recipe, rows) in trainings.items():
            speed = rates.hub_model_rates(config, recipe, recipe.precision, rows, costs.PAIR_TOKENS, device)
            figures[f"seconds per update in {name}"] = speed.update
            phrases.append(f"{speed.update:.3f} s an update in {name}")
    return Result(OK, figures, ", ".join(phrases))
