"""The training loop, which translators, pretraining and fine-tuning all use.

An `Objective` gives the batches and their loss, and a `Recipe` the settings. An *update* is one step of the optimiser,
on `recipe.accumulate` batches. A *stretch* is the updates between two evaluations. After each stretch, `fit` evaluates
the model and writes a checkpoint, and at the end it keeps the weights of the best evaluation.
"""

import math
import time
from collections.abc import Iterable, Iterator, Sized
from itertools import count, islice
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from polyprobe.errors import InputError
from polyprobe.progress import say
from polyprobe.training import checkpoint
from polyprobe.training._muon import Muon, hidden_matrices
from polyprobe.training.device import autocast, is_out_of_memory
from polyprobe.training.settings import Recipe
from polyprobe.training.workspace import CHECKPOINT_PREFIX, Workspace

CHECKPOINT_FILE = f"{CHECKPOINT_PREFIX}.safetensors"
EVERY_ROW = slice(None)
_MAX_PIECES = 1024  # If a batch does not fit on the GPU even in this many pieces, the model itself is too large.
_SECONDS_BETWEEN_REPORTS = 2
# A stretch is seeded with seed × this + the updates so far. No run has this many updates, so no two seeds collide.
_SEED_STRIDE = 1_000_003


class Epoch(Sized, Iterable[Any], Protocol):
    """The batches of one pass over the data. They can be counted, but need not all be in memory."""


class Objective(Protocol):
    """A model's data and loss. A batch is whatever `epoch` hands out."""

    def epoch(self, rng: np.random.Generator) -> Epoch:
        """Return one pass over the training data, in random order and always in the same number of batches."""

    def size(self, batch: Any) -> int:
        """Count the tokens or examples that the batch's loss is summed over."""

    def loss(self, batch: Any, rows: slice = EVERY_ROW) -> Tensor:
        """Sum the loss over some of the batch's rows. The losses of disjoint slices add up to the whole batch's."""

    def evaluate(self) -> dict[str, float]:
        """Measure the model. Training keeps the weights with the lowest `dev_loss`, or the last if there is none."""


class Plan(NamedTuple):
    """How long a run is, and when it is evaluated. Updates count from 1."""

    updates_per_epoch: float
    total_updates: int
    evaluation_updates: list[int]  # They are evenly spaced and in rising order, and the last is `total_updates`.


def plan_updates(objective: Objective, recipe: Recipe, seed: int) -> Plan:
    """Work out the length of a run from `recipe.updates` or, if that is not set, from `recipe.epochs`."""
    batches_per_epoch = len(objective.epoch(np.random.default_rng(seed)))
    updates_per_epoch = batches_per_epoch / recipe.accumulate
    if recipe.updates is not None:
        total = recipe.updates
    else:
        assert recipe.epochs is not None
        total = math.ceil(recipe.epochs * updates_per_epoch)
    evaluation_updates = {math.ceil(total * number / recipe.evaluations) for number in range(1, recipe.evaluations + 1)}
    return Plan(updates_per_epoch, total, sorted(evaluation_updates))


def rate_factor(update: int, total: int, recipe: Recipe) -> float:
    """Return the share of the peak learning rate that update number `update` of `total` takes.

    The rate rises linearly during the warm-up. It then falls with the inverse square root of the update (Vaswani et
    al. 2017, §5.3, Eq. 3), or else linearly, so that it would be zero just after the last update.
    """
    warmup_updates = max(1, round(recipe.warmup * total))
    if update <= warmup_updates:
        return update / warmup_updates
    if recipe.schedule == "inverse_sqrt":
        return math.sqrt(warmup_updates / update)
    return (total - update + 1) / (total - warmup_updates + 1)


def fit(model: nn.Module, objective: Objective, recipe: Recipe, seed: int, workspace: Workspace) -> pd.DataFrame:
    """Train a model, and leave the best weights in it.

    Args:
        model: The model, already on its device.
        objective: Its data and loss.
        recipe: The length of the run and the optimiser's settings.
        seed: It decides the order of the data and the dropout.
        workspace: It takes the checkpoint and the reports of progress. If it has a checkpoint, the run goes on from it.

    Returns:
        A row for each evaluation: `update`, `epoch`, `seconds` since the start, `train_loss` since the last
        evaluation, the objective's own measures, and `selected`, which marks the weights that were kept.
    """
    plan = plan_updates(objective, recipe, seed)
    optimizer = new_optimizer(model, recipe)
    checkpoint_path = workspace.folder / CHECKPOINT_FILE
    progress = checkpoint.restore(checkpoint_path, model, optimizer)
    if progress.update > 0:
        say(f"{workspace.folder.name}: going on from update {progress.update} of {plan.total_updates}")

    batches_done = progress.update * recipe.accumulate
    batches = islice(_endless_batches(objective, seed), batches_done, None)
    updater = _Updater(model, objective, optimizer, recipe)
    reporter = Reporter(workspace, plan.total_updates)

    stretch_ends = [update for update in plan.evaluation_updates if update > progress.update]
    for stretch_end in stretch_ends:
        # Seeding each stretch makes a resumed run draw the same dropout as an unbroken one.
        torch.manual_seed(seed * _SEED_STRIDE + progress.update)
        model.train()
        began = time.perf_counter()
        loss_sum = torch.zeros((), device=updater.device)  # Reading each loss back would make the CPU wait for a GPU.
        size_sum = 0
        for update in range(progress.update + 1, stretch_end + 1):
            update_batches = list(islice(batches, recipe.accumulate))
            loss, size = updater.update(update_batches, rate_factor(update, plan.total_updates, recipe))
            loss_sum = loss_sum + loss
            size_sum += size
            reporter.report(update)

        model.eval()
        with torch.no_grad():
            measures = {"train_loss": loss_sum.item() / size_sum, **objective.evaluate()}
        epoch = stretch_end / plan.updates_per_epoch
        progress.record(stretch_end, epoch, time.perf_counter() - began, measures)
        checkpoint.save(checkpoint_path, model, optimizer, progress)
    return progress.finish(checkpoint_path, model)


def _endless_batches(objective: Objective, seed: int) -> Iterator[Any]:
    """Yield one epoch after another. The order depends on the seed alone, so a resumed run can skip to its place."""
    for epoch in count():
        yield from objective.epoch(np.random.default_rng([seed, epoch]))


class _Updater:
    """Makes one update of the weights from the summed gradients of a few batches.

    If the GPU runs out of memory, each batch is from then on taken in twice as many pieces. The update stays the same.
    """

    def __init__(
        self, model: nn.Module, objective: Objective, optimizer: torch.optim.Optimizer, recipe: Recipe
    ) -> None:
        self._parameters = list(model.parameters())
        self.device = self._parameters[0].device
        self._objective = objective
        self._optimizer = optimizer
        self._clip_norm = recipe.clip_norm
        self._autocast = autocast(recipe.precision, self.device)
        self._piece_count = 1

    def update(self, batches: list[Any], share_of_peak_rate: float) -> tuple[Tensor, int]:
        """Take one step on the mean loss per token or example. Return the summed loss, and the number of those."""
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * share_of_peak_rate
        size = sum(map(self._objective.size, batches))
        loss = self._backward_within_memory(batches, size)
        with self._autocast:  # Of the optimisers, only Muon has matrix products.
            _step(self._optimizer, self._parameters, self._clip_norm)
        return loss, size

    def _backward_within_memory(self, batches: list[Any], size: int) -> Tensor:
        while self._piece_count <= _MAX_PIECES:
            try:
                return self._backward(batches, size)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                self._optimizer.zero_grad()
                self._piece_count *= 2
        raise InputError(f"The model does not fit on {self.device}. Use a smaller one, or a larger GPU.")

    def _backward(self, batches: list[Any], size: int) -> Tensor:
        """Add the gradients of loss / size to the parameters, and return the summed loss."""
        losses = []
        for batch in batches:
            for piece in range(self._piece_count):
                with self._autocast:
                    loss = self._loss_of_piece(batch, piece)
                if loss.requires_grad:  # A piece may have no rows.
                    (loss / size).backward()
                    losses.append(loss.detach())
        return torch.stack(losses).sum()

    def _loss_of_piece(self, batch: Any, piece: int) -> Tensor:
        if self._piece_count == 1:
            return self._objective.loss(batch)
        every_nth_row = slice(piece, None, self._piece_count)
        return self._objective.loss(batch, every_nth_row)


def _step(optimizer: torch.optim.Optimizer, parameters: list[nn.Parameter], clip_norm: float) -> None:
    """Scale the gradients down to a total norm of at most `clip_norm`, update the weights and clear the gradients."""
    if parameters[0].device.type == "cpu":
        # The fused optimiser divides by `grad_scale` as it goes, which saves a pass over the gradients.
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        norm = nn.utils.get_total_norm(gradients, foreach=True)
        excess = (norm.float() + 1e-6) / clip_norm  # `clip_grad_norm_` adds the same 1e-6.
        optimizer.grad_scale = excess.clamp(min=1)  # type: ignore[attr-defined]
    else:
        nn.utils.clip_grad_norm_(parameters, clip_norm)
    optimizer.step()
    optimizer.zero_grad()


def new_optimizer(model: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """Make AdamW, with Muon for the hidden matrices if the recipe has a `muon_rate`.

    Biases and the gains of norms get no weight decay. Each group holds its `peak` learning rate, for the schedule.
    """
    muon_rate = getattr(recipe, "muon_rate", None)  # Only translators have one.
    muon_matrices = hidden_matrices(model) if muon_rate else []
    muon_ids = {id(matrix) for matrix in muon_matrices}
    adam_parameters = [parameter for parameter in model.parameters() if id(parameter) not in muon_ids]
    adam_matrices = [parameter for parameter in adam_parameters if parameter.ndim > 1]
    adam_vectors = [parameter for parameter in adam_parameters if parameter.ndim <= 1]

    groups: list[dict[str, Any]] = [
        {"params": adam_matrices, "weight_decay": recipe.weight_decay, "peak": recipe.learning_rate},
        {"params": adam_vectors, "weight_decay": 0.0, "peak": recipe.learning_rate},
    ]
    if muon_matrices:
        groups.append({"params": muon_matrices, "weight_decay": recipe.weight_decay, "peak": muon_rate, "muon": True})
    optimizer_class = Muon if muon_matrices else torch.optim.AdamW
    return optimizer_class(groups, recipe.learning_rate, betas=(0.9, recipe.beta2), fused=True)


class Reporter:
    """Tells a workspace what share of the updates is done, but not more often than every few seconds."""

    def __init__(self, workspace: Workspace, total_updates: int) -> None:
        self._workspace = workspace
        self._total_updates = total_updates
        self._last_report = time.monotonic()

    def report(self, update: int) -> None:
        if time.monotonic() > self._last_report + _SECONDS_BETWEEN_REPORTS:
            self._workspace.report(update / self._total_updates)
            self._last_report = time.monotonic()
