"""How far a training run has come, and the checkpoint from which it can go on.

A checkpoint is one safetensors file. Its metadata holds `update`, and `history` as JSON. Its tensors are in groups:

    model/<name>       the current weights
    best/<name>        the weights of the best evaluation so far
    <index>/<name>     the optimiser's state for the parameter with that index
"""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from torch import Tensor, nn

from polyprobe.errors import InputError
from polyprobe.formats.files import write_atomically
from polyprobe.progress import say


@dataclass
class Progress:
    """A run as of its latest evaluation."""

    update: int = 0  # the number of updates made
    history: list[dict[str, float]] = field(default_factory=list)  # a row for each evaluation

    def record(self, update: int, epoch: float, seconds: float, measures: dict[str, float]) -> None:
        """Add an evaluation that came `seconds` after the last."""
        if not all(math.isfinite(value) for value in measures.values()):
            raise InputError(f"The loss is no longer finite by update {update}. Lower training.learning_rate.")
        earlier_seconds = self.history[-1]["seconds"] if self.history else 0
        self.update = update
        self.history.append({"update": update, "epoch": epoch, "seconds": earlier_seconds + seconds, **measures})

    @property
    def is_at_best(self) -> bool:
        return self._best_evaluation() == len(self.history) - 1

    def finish(self, path: Path, model: nn.Module) -> pd.DataFrame:
        """Give the model its checkpoint's best weights. Return the history, in which `selected` marks those."""
        if not self.is_at_best:
            model.load_state_dict(_best_weights(path))
        model.eval()
        history = pd.DataFrame(self.history)
        return history.assign(selected=history.index == self._best_evaluation())

    def _best_evaluation(self) -> int:
        """Return the row with the lowest `dev_loss`, or the last row if the objective measures none."""
        if "dev_loss" not in self.history[0]:
            return len(self.history) - 1
        return int(np.argmin([row["dev_loss"] for row in self.history]))


def snapshot(model: nn.Module) -> dict[str, Tensor]:
    """Copy a model's weights to the CPU, in a form that safetensors can write."""
    return {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in model.state_dict().items()}


def save(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
    """Write a checkpoint. It replaces the old one only once it is complete."""
    weights = {name: tensor.cpu() for name, tensor in model.state_dict().items()}
    groups = {"model": weights, "best": weights if progress.is_at_best else _best_weights(path)}
    for index, state in optimizer.state_dict()["state"].items():
        groups[str(index)] = {name: tensor.cpu() for name, tensor in state.items()}

    arrays = {}  # Unlike tensors, arrays may share their memory when they are saved, so nothing is copied.
    for group, members in groups.items():
        for name, tensor in members.items():
            arrays[f"{group}/{name}"] = tensor.contiguous().numpy()
    metadata = {"update": str(progress.update), "history": json.dumps(progress.history)}
    with write_atomically(path) as scratch:
        save_file(arrays, scratch, metadata)


def is_whole(path: Path) -> bool:
    """Tell whether there is an undamaged checkpoint at `path`."""
    try:
        with safe_open(path, "pt"):
            return True
    except (FileNotFoundError, SafetensorError):
        return False


def restore(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
    """Load a checkpoint into the model and the optimiser. With none, or a damaged one, training starts afresh."""
    try:
        groups, metadata = _read(path)
    except FileNotFoundError:
        return Progress()
    except SafetensorError:
        say(f"{path} is damaged, so training starts afresh")
        return Progress()

    model.load_state_dict(groups.pop("model"))
    del groups["best"]
    optimizer_state = optimizer.state_dict()  # Its settings come from the recipe, and are not in the checkpoint.
    optimizer_state["state"] = {int(index): state for index, state in groups.items()}
    optimizer.load_state_dict(optimizer_state)
    return Progress(int(metadata["update"]), json.loads(metadata["history"]))


def _best_weights(path: Path) -> dict[str, Tensor]:
    """They wait in the checkpoint, so that training needs no memory for them."""
    with safe_open(path, "pt") as file:
        keys = [key for key in file.keys() if key.startswith("best/")]  # noqa: SIM118 (not a dict)
        return {key.removeprefix("best/"): file.get_tensor(key).clone() for key in keys}


def _read(path: Path) -> tuple[dict[str, dict[str, Tensor]], dict[str, str]]:
    """Return a checkpoint's tensors by group and name, and its metadata."""
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    with safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118 (not a dict)
            group, name = key.split("/", 1)
            groups[group][name] = file.get_tensor(key).clone()  # The copy does not depend on the mapped file.
        return groups, file.metadata()
