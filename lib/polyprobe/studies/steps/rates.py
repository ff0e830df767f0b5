"""How fast this machine is, for `polyprobe plan`: a few timed steps of full-size models on made-up input."""

import json
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from polyprobe.config.marecek import BridgeShape, Classifier, StructuralProbe, TransformerShape
from polyprobe.config.sections import SOURCE, Recipe, TranslationRecipe
from polyprobe.hub.files import silence_transformers
from polyprobe.nmt import Translator
from polyprobe.nmt.objective import Translation
from polyprobe.probes.classifier import grid_settings
from polyprobe.probes.classifier_network import initial_weights, layer_sizes
from polyprobe.probes.classifier_stack import ClassifierStack
from polyprobe.probes.structural_training import gradient, squared_distances
from polyprobe.text.preprocessor import Preprocessor
from polyprobe.text.subwords import BPE
from polyprobe.training.device import autocast
from polyprobe.training.loop import new_optimizer

_TIMING_SECONDS = 0.5
_CPU_BATCH_TOKENS = 512  # on a CPU, a larger batch is timed at this size and scaled up
_BYTES_PER_WEIGHT = 4
# One translator is timed, and stands for those with other numbers of targets and of bridge heads.
_TIMED_TARGETS = 3
_TIMED_BRIDGE_HEADS = 20
_TIMED_SENTENCE_LENGTHS = (8, 12, 16, 32) * 5  # one batch of the structural probe


class Rates(NamedTuple):
    update: float  # seconds for one update of training
    token: float  # seconds to encode one token


def _mean_seconds(work: Callable[[], object], device: torch.device) -> float:
    """The mean time of the calls that fit into half a second. A first call warms up, and is not counted."""
    end_times: list[float] = []
    while len(end_times) < 2 or end_times[-1] - end_times[0] < _TIMING_SECONDS:
        work()
        if device.type != "cpu":
            torch.accelerator.synchronize(device)
        end_times.append(time.perf_counter())
    return (end_times[-1] - end_times[0]) / (len(end_times) - 1)


def _update_seconds(model: torch.nn.Module, loss: Callable[[], torch.Tensor], scale: float, recipe: Recipe) -> float:
    """The time of one update, where `loss` is that of a batch `scale` times smaller than the recipe's."""
    model.train()
    parameters = list(model.parameters())
    optimizer = new_optimizer(model, recipe)
    device = parameters[0].device

    def forward_and_backward() -> None:
        with autocast(recipe.precision, device):
            value = loss()
        value.backward()

    batch_seconds = _mean_seconds(forward_and_backward, device) * scale
    gradients = {parameter: parameter.grad for parameter in parameters}

    def step() -> None:
        for parameter in parameters:
            parameter.grad = gradients[parameter]  # Muon clears those that it has used.
        torch.nn.utils.clip_grad_norm_(parameters, recipe.clip_norm)
        with autocast(recipe.precision, device):
            optimizer.step()

    step_seconds = _mean_seconds(step, device)
    model.eval()
    return batch_seconds * recipe.accumulate + step_seconds


def _weight_bytes(model: torch.nn.Module) -> int:
    return _BYTES_PER_WEIGHT * sum(tensor.numel() for tensor in model.parameters())


def blank_translator(shape: TransformerShape | BridgeShape, heads: int, targets: int, merges: int) -> Translator:
    """A translator with vocabularies of a realistic size, whose languages and subwords are just numbers.

    A language uses about a third of a joint BPE's pieces, and shares half of those with the next language.
    """
    target_codes = [str(number) for number in range(targets)]
    pieces_each = max(1, merges // 3)
    pieces = {}
    for number, code in enumerate([SOURCE, *target_codes]):
        first = number * pieces_each // 2
        pieces[code] = [str(piece) for piece in range(first, first + pieces_each)]
    return Translator(shape, heads or None, target_codes, Preprocessor({}, BPE([]), pieces))


@cache
def translator_bytes(shape: TransformerShape | BridgeShape, heads: int, targets: int, merges: int) -> int:
    with torch.device("meta"):  # shapes without memory
        return _weight_bytes(blank_translator(shape, heads, targets, merges).model)


@cache
def translator_rates(
    shape: TransformerShape | BridgeShape, recipe: TranslationRecipe, merges: int, length: int, device: torch.device
) -> Rates:
    """For sentences of `length` subwords."""
    heads = _TIMED_BRIDGE_HEADS if isinstance(shape, BridgeShape) else 0
    translator = blank_translator(shape, heads, _TIMED_TARGETS, merges)
    model: Any = translator.model.to(device)
    tokens = min(recipe.batch_tokens, _CPU_BATCH_TOKENS) if device.type == "cpu" else recipe.batch_tokens
    rows = max(1, tokens // length)
    sentences = [["0"] * length] * rows
    text = dict.fromkeys([SOURCE, *translator.languages], sentences)
    objective = Translation(translator, text, text, recipe)
    batch = objective.train_pools[0][:rows]
    update = _update_seconds(model, lambda: objective.loss(batch), recipe.batch_tokens / rows / length, recipe)

    ids = torch.ones(rows, length, dtype=torch.long, device=device)
    with torch.no_grad():
        token = _mean_seconds(lambda: model.encode(ids), device) / ids.numel()
    return Rates(update, token)


def hub_config(config_json: str) -> Any:
    """A Hugging Face configuration from its JSON. The functions below take JSON, since they cache by argument."""
    from transformers import AutoConfig

    return AutoConfig.for_model(**json.loads(config_json))


def _blank_hub_model(config_json: str) -> Any:
    from transformers import AutoModel

    return AutoModel.from_config(hub_config(config_json))


@cache
def hub_model_bytes(config_json: str) -> int:
    with torch.device("meta"), silence_transformers():
        return _weight_bytes(_blank_hub_model(config_json))


@cache
def hub_model_rates(
    config_json: str, recipe: Recipe | None, precision: str, rows: int, length: int, device: torch.device
) -> Rates:
    """For batches of [rows, length] tokens. Without a recipe, no update is timed."""
    model = _blank_hub_model(config_json).to(device)
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    timed_rows = min(rows, max(1, _CPU_BATCH_TOKENS // length)) if device.type == "cpu" else rows
    ids = torch.ones(timed_rows, length, dtype=torch.long, device=device)

    def any_loss() -> torch.Tensor:
        states = encoder(ids)[0]
        return states.square().mean()

    update = _update_seconds(encoder, any_loss, rows / timed_rows, recipe) if recipe else 0.0
    encoder.eval()
    with torch.no_grad(), autocast(precision, device):
        token = _mean_seconds(lambda: encoder(ids), device) / ids.numel()
    return Rates(update, token)


@cache
def classifier_batch_seconds(grid_json: str, width: int, classes: int, device: torch.device) -> float:
    """One batch through every classifier of a probing grid."""
    grid = Classifier.model_validate_json(grid_json)
    generator = torch.Generator()
    features = torch.rand(grid.batch_size, width, device=device)
    targets = torch.rand(classes, grid.batch_size, device=device)
    seconds = 0.0
    for hidden in grid.hidden:
        weights = initial_weights(layer_sizes(width, hidden, classes), generator)
        stack = ClassifierStack(weights, grid_settings(grid, hidden), device, precision=grid.precision)
        seconds += _mean_seconds(partial(stack.update, features, targets, torch.Generator(device)), device)
    return seconds


@cache
def structural_batch_seconds(settings: StructuralProbe, width: int, device: torch.device) -> float:
    """One batch through the distance probe."""
    batch = []
    for words in _TIMED_SENTENCE_LENGTHS:
        states = torch.ones(words, width, device=device)
        tree_distances = np.ones((words, words), np.float32)
        batch.append((states, tree_distances))
    matrix = torch.zeros(width, settings.rank, device=device)
    optimizer = torch.optim.Adam([matrix], fused=True)

    def step() -> None:
        matrix.grad = gradient(squared_distances, matrix, batch)
        optimizer.step()

    return _mean_seconds(step, device) * settings.batch_size / len(batch)
