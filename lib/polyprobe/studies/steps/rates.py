"""How fast this machine is, for `polyprobe plan` and `make gpu`: timed updates of full-size models on made-up input."""

import json
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import torch

from polyprobe.hub.files import silence_transformers
from polyprobe.nmt import Translator
from polyprobe.nmt.objective import Corpus, Translation
from polyprobe.nmt.settings import BridgeShape, TransformerShape, TranslationRecipe
from polyprobe.text.languages import SOURCE
from polyprobe.text.preprocessor import Preprocessor
from polyprobe.text.subwords import BPE
from polyprobe.training.device import autocast
from polyprobe.training.loop import new_optimizer
from polyprobe.training.settings import Recipe

_TIMING_SECONDS = 0.5
_CPU_BATCH_TOKENS = 512  # on a CPU, a larger batch is timed at this size and scaled up
_BYTES_PER_WEIGHT = 4
_TIMED_TARGETS = 3  # Table 1's scenarios have 2.6 on average.
_TIMED_BATCHES = 12  # of different shapes
_LENGTH_SHAPE = 4  # of the gamma distribution of sentence lengths; their standard deviation is then half their mean
_FORWARD_SHARE = 1 / 3  # of an update


class Rates(NamedTuple):
    update: float  # seconds for one update of training
    token: float  # seconds to encode one token


def _mean_seconds(work: Callable[[], object], device: torch.device, round_size: int = 1) -> float:
    """The mean time of a call, over the rounds that fit into half a second. A first round only warms up."""
    end_times: list[float] = []
    while len(end_times) < 2 or end_times[-1] - end_times[0] < _TIMING_SECONDS:
        for _ in range(round_size):
            work()
        if device.type != "cpu":
            torch.accelerator.synchronize(device)
        end_times.append(time.perf_counter())
    return (end_times[-1] - end_times[0]) / (len(end_times) - 1) / round_size


def _update_seconds(
    model: torch.nn.Module, losses: list[Callable[[], torch.Tensor]], scale: float, recipe: Recipe
) -> float:
    """The time of one update, where each of the `losses` is that of a batch `scale` times smaller than the recipe's."""
    model.train()
    parameters = list(model.parameters())
    optimizer = new_optimizer(model, recipe)
    device = parameters[0].device

    next_losses = cycle(losses)

    def forward_and_backward() -> None:
        with autocast(recipe.precision, device):
            value = next(next_losses)()
        value.backward()

    batch_seconds = _mean_seconds(forward_and_backward, device, len(losses)) * scale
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
    shape: TransformerShape | BridgeShape,
    heads: int,
    recipe: TranslationRecipe,
    merges: int,
    length: int,
    device: torch.device,
) -> Rates:
    """On the batches that training would form from sentences with a mean of `length` subwords."""
    translator = blank_translator(shape, heads, _TIMED_TARGETS, merges)
    translator.model.to(device)
    tokens = min(recipe.batch_tokens, _CPU_BATCH_TOKENS) if device.type == "cpu" else recipe.batch_tokens
    rng = np.random.default_rng(0)
    corpus = _random_corpus(translator, _TIMED_BATCHES * max(1, tokens // length), length, rng)
    objective = Translation(translator, corpus, corpus, recipe.model_copy(update={"batch_tokens": tokens}))
    batches = objective.epoch(rng)[: 2 if device.type == "cpu" else _TIMED_BATCHES]
    losses: list[Any] = [partial(objective.loss, batch) for batch in batches]
    update = _update_seconds(translator.model, losses, recipe.batch_tokens / tokens, recipe)
    return Rates(update, token=_FORWARD_SHARE / 2 * update / recipe.batch_tokens / recipe.accumulate)  # of one side


def _random_corpus(translator: Translator, sentences: int, mean_length: int, rng: np.random.Generator) -> Corpus:
    """Random subwords. A sentence's length differs by about a tenth from one language to the next."""
    common_lengths = rng.gamma(_LENGTH_SHAPE, mean_length / _LENGTH_SHAPE, size=sentences)
    corpus = {}
    for language in (SOURCE, *translator.languages):
        subwords = np.array(translator.preprocessor.subwords[language])
        lengths = np.maximum(1, np.round(common_lengths * rng.normal(1, 0.1, size=sentences))).astype(int)
        corpus[language] = [rng.choice(subwords, length).tolist() for length in lengths]
    return corpus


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

    update = _update_seconds(encoder, [any_loss], rows / timed_rows, recipe) if recipe else 0.0
    encoder.eval()
    with torch.no_grad(), autocast(precision, device):
        token = _mean_seconds(lambda: encoder(ids), device) / ids.numel()
    return Rates(update, token)


@cache
def probe_batch_seconds(rows: int, width: int, outputs: int, device: torch.device) -> float:
    """One update of a linear map from [rows, width] to [rows, outputs], which is most of any probe's work."""
    layer = torch.nn.Linear(width, outputs, device=device)
    features = torch.rand(rows, width, device=device)
    recipe = Recipe(updates=1, learning_rate=1e-3, warmup=0.0, precision="float32")
    return _update_seconds(layer, [lambda: layer(features).square().mean()], 1, recipe)
