"""What the steps' cost estimates share: how much work a job's inputs hold, and how fast a model does it.

An estimate multiplies a count of tokens or batches from here by a rate from `rates`. Where the data is not at hand
yet, the count is that of the papers' own files.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq

from polyprobe.errors import InputError
from polyprobe.formats.lines import read_lines
from polyprobe.hub.files import load_pretrained
from polyprobe.nli.settings import Pretraining
from polyprobe.probes.classifier import grid_settings
from polyprobe.probes.settings import Classifier, StructuralProbe
from polyprobe.runs.job import Job
from polyprobe.runs.store import Store
from polyprobe.studies.steps import rates
from polyprobe.studies.steps.corpus import CORPUS
from polyprobe.training.device import pick_device

EUROPARL_ROWS = 389_306
TEST_SET_ROWS = 10_000  # of a SentEval task or an NLI fold
SENTENCE_TOKENS = 25
PAIR_TOKENS = 40
SMALL_TABLE_BYTES = 10_000

_LONGEST_TIMED_SENTENCE = 30  # subwords
_TIMED_SENTENCES = 20
_USUAL_CLASSIFIER_EPOCHS = 48  # about where early stopping ends a probe
_USUAL_TREE_EPOCHS = 20


class EncoderCost(NamedTuple):
    """What a probe's estimate needs to know of a model."""

    token_seconds: float
    width: int
    layers: int  # the number that are probed

    def seconds_for(self, sentences: float) -> float:
        return sentences * SENTENCE_TOKENS * self.token_seconds


@cache
def line_count(path: Path) -> int:
    """The lines of a text file, or of the training file in an X-Probe folder. 0 for a file that is not text."""
    files = sorted(path.glob("tr.*")) if path.is_dir() else [path]
    try:
        return sum(1 for file in files for _ in read_lines(file))
    except InputError:
        return 0


def rows_used(path: object, cap: int | None, usual: int) -> int:
    """How many rows a job takes from a file, up to its cap. The file has the `usual` number if it cannot be counted.

    Under a small cap the file is not read, since it almost surely has enough.
    """
    has_small_cap = cap is not None and 0 < cap <= TEST_SET_ROWS
    rows = usual
    if isinstance(path, Path) and not has_small_cap:
        rows = line_count(path) or usual
    return min(cap, rows) if cap else rows


def stored_rows(store: Store, job: Job, file: str, guess: int) -> int:
    """The rows of a job's Parquet file, or the guess if the job is not done."""
    if store.manifest(job) is None:
        return guess
    return pq.read_metadata(store.folder(job) / file).num_rows


def translator_sentence_length(translator: Job) -> int:
    """Roughly the subwords in one sentence of a translator's corpus."""
    max_words = translator.upstream(CORPUS).inputs["max_words"]
    return min(_LONGEST_TIMED_SENTENCE, max_words or _LONGEST_TIMED_SENTENCE)


def translator_rates(translator: Job, store: Store) -> rates.Rates:
    inputs = translator.inputs
    merges = inputs["subwords"].inputs["merges"]
    length = translator_sentence_length(translator)
    return rates.translator_rates(
        inputs["shape"], inputs["heads"], inputs["recipe"], merges, length, pick_device(store.device)
    )


def config_json(weights: Job | Path | str, revision: str | None = None) -> str:
    """The Hugging Face configuration of a model that is on the hub, in a folder, pretrained or fine-tuned here."""
    if not isinstance(weights, Job):
        return _published_config_json(str(weights), revision)
    if "pretrained" in weights.inputs:  # fine-tuning keeps the shape
        return config_json(weights.inputs["pretrained"], weights.inputs.get("revision"))
    return bert_config_json(weights.inputs["shape"])


def bert_config_json(shape: Pretraining) -> str:
    """The config of a BERT that is pretrained here."""
    config = {
        "model_type": "bert",
        "vocab_size": shape.vocabulary,
        "hidden_size": shape.width,
        "intermediate_size": 4 * shape.width,
        "num_hidden_layers": shape.layers,
        "num_attention_heads": shape.heads,
    }
    return json.dumps(config)


@cache
def _published_config_json(name: str, revision: str | None) -> str:
    config = load_pretrained("AutoConfig", name, revision=revision)
    if hasattr(config, "text_config") and not config.is_encoder_decoder:  # only the text part of Gemma 3 is run
        config = config.text_config
    return config.to_json_string()


def encoder_cost(job: Job, store: Store) -> EncoderCost:
    """For the model that a job reads, in the job's `layers` if it names any."""
    weights = job.inputs["model"]
    if isinstance(weights, Job) and "languages" in weights.inputs:  # a translator
        shape = weights.inputs["shape"]
        token_seconds = translator_rates(weights, store).token
        width = shape.width
        is_bridge = weights.inputs["heads"] > 0
        all_layers = 1 if is_bridge else shape.encoder_layers + 1
    else:
        description = config_json(weights, job.inputs.get("revision"))
        precision = job.inputs.get("precision", "float32")
        device = pick_device(store.device)
        model_rates = rates.hub_model_rates(description, None, precision, _TIMED_SENTENCES, SENTENCE_TOKENS, device)
        token_seconds = model_rates.token
        config = rates.hub_config(description)
        width = config.hidden_size
        all_layers = config.num_hidden_layers + 1
    chosen_layers = job.inputs.get("layers")
    return EncoderCost(token_seconds, width, len(chosen_layers) if chosen_layers else all_layers)


def classifier_seconds(grid: Classifier, width: int, classes: int, examples: float, store: Store) -> float:
    """Fitting one probing grid to `examples` vectors of this width."""
    outputs = sum((hidden or classes) * len(grid_settings(grid, hidden)) for hidden in grid.hidden)
    batch_seconds = rates.probe_batch_seconds(grid.batch_size, width, outputs, pick_device(store.device))
    batches = min(grid.max_epochs, _USUAL_CLASSIFIER_EPOCHS) * examples / grid.batch_size
    return batches * batch_seconds


def tree_probe_seconds(settings: StructuralProbe, width: int, sentences: float, store: Store) -> float:
    """Fitting one layer's distance probe and depth probe."""
    words = settings.batch_size * SENTENCE_TOKENS
    batch_seconds = rates.probe_batch_seconds(words, width, settings.rank, pick_device(store.device))
    return 2 * min(settings.max_epochs, _USUAL_TREE_EPOCHS) * sentences / settings.batch_size * batch_seconds
