"""The sides of the race to a BLEU score. Each trains from nothing, and returns ten snapshots at even steps.

The clock starts with the subwords on disk. It covers making the model and the batches, and every update. Ours also
pays for its checkpoints, while the clock stops for OpenNMT-py's.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import multi30k
import opennmt_peer
import torch

from polyprobe.runs.job import Workspace
from polyprobe.training import checkpoint, loop

SNAPSHOTS = 10


class Snapshot(NamedTuple):
    seconds: float
    translate: Callable[[list[str]], list[str]]


def with_weights(translator, weights):
    def translate(sentences):
        translator.model.load_state_dict(weights)
        return translator.translate(sentences, "de", opennmt_peer.BEAM)

    return translate


def polyprobe(shape, recipe, seed, folder, clock=time.perf_counter):
    began = clock()
    torch.manual_seed(seed)
    translator = multi30k.new_translator(shape)
    objective = multi30k.objective(translator, recipe)
    snapshots = []

    def take_snapshot():
        snapshots.append(Snapshot(clock() - began, with_weights(translator, checkpoint.snapshot(translator.model))))
        return {}

    objective.evaluate = take_snapshot
    recipe = recipe.model_copy(update={"evaluations": SNAPSHOTS})
    loop.fit(translator.model, objective, recipe, seed, Workspace(folder, "cpu", lambda _: None))
    return snapshots


def opennmt(shape, options, recipe, seed, folder, clock=time.perf_counter):
    torch.manual_seed(seed)
    translator = multi30k.new_translator(shape)  # It gives the vocabularies, and is not trained.
    objective = multi30k.objective(translator, recipe)
    snapshot_updates = {round(recipe.updates * number / SNAPSHOTS) for number in range(1, SNAPSHOTS + 1)}
    snapshots = []
    began = clock()

    def after_update(trainer, update, _statistics):
        nonlocal began
        if update not in snapshot_updates:
            return
        seconds = clock() - began
        trainer.model_saver.save(update)
        path = folder / f"model_step_{update}.pt"
        snapshots.append(Snapshot(seconds, lambda sentences: opennmt_peer.decoder(path, translator)(sentences)))
        began = clock() - seconds

    opennmt_peer.train(translator, objective, recipe, seed, folder, after_update, **options)
    return snapshots
