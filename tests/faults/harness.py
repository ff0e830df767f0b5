"""A study that runs in seconds, and processes that can be killed."""

import json
import multiprocessing
import os
import time
from pathlib import Path

import pandas as pd

from polyprobe import studies

KILLS = int(os.environ.get("POLYPROBE_KILLS", 3))  # of each kind of work
SMALL = [
    "controls={other_budget: []}",
    "compute={workers: 1, device: cpu}",
    "corpus={train: 400, dev: 20, test: 20, merges: 200}",
    "scenarios={languages: [de, it], targets: [2], rotations: null}",
    "transformer.model={width: 16, heads: 2, feed_forward: 16, dropout: 0.1}",
    "transformer.training={updates: 48, evaluations: 12}",
    "bridge={heads: [3], model: {width: 16, dropout: 0.1}, training: {updates: 24, evaluations: 12}}",
    "probing={tasks: [Length], sizes: {train: 1500}, classifier: {max_epochs: 4}}",
    "structural={train: 600, dev: 20, test: 20, probe: {max_epochs: 1}}",
    "nli={train: 96, test: 30, curve: 10, models: [{name: tiny, source: 'tiny:target'}]}",
    "nli.training={epochs: 6, evaluations: 9}",
    "nli.morphology.pretraining={dropout: 0.1, training: {updates: 24, evaluations: 12}}",
]

# Children are forked from a process that has the imports behind it, so that a kill lands in the work.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["polyprobe.studies", "polyprobe.views", "torch._dynamo", "sacremoses", "transformers.models.bert.modeling_bert"]
)


def study_on(store, *changes):
    return studies.load("quick", None, [*SMALL, *changes], store)


def started(work, *arguments):
    (child := processes.Process(target=work, args=arguments)).start()
    return child


def finished(work, *arguments):
    (child := started(work, *arguments)).join(300)
    assert child.exitcode == 0


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def was_killed(child, after):
    """False if it had finished by then."""
    child.join(after)
    child.kill()
    child.join()
    assert child.exitcode in (0, -9)
    return child.exitcode == -9


def append(path, line):
    with open(path, "a", encoding="utf-8") as file:
        print(line, file=file)


def lines(path):
    return Path(path).read_text("utf-8").split("\n")[:-1] if Path(path).exists() else []


def assert_same_files(folder, expected):
    """Weights byte for byte, and tables but for their timings."""
    names = {path.name for path in expected.iterdir() if path.name[0] != "."}
    # A kill just after the manifest leaves a checkpoint behind, which is no part of the result.
    assert set(json.loads((folder / "manifest.json").read_text())["files"]) == names - {"manifest.json"}
    assert not list(folder.glob(".*.part"))
    for name in names - {"manifest.json"}:
        if name.endswith(".parquet"):
            tables = (pd.read_parquet(at / name).drop(columns="seconds", errors="ignore") for at in (folder, expected))
            pd.testing.assert_frame_equal(*tables, check_exact=True)
        elif not name.endswith("config.json"):  # which holds a path
            assert (folder / name).read_bytes() == (expected / name).read_bytes(), name
