"""The rules that keep the library easy to extend."""

from collections import defaultdict

import grimp
import pytest
from import_contracts import PrivateModules

from polyprobe.experiments.discovery import find_steps
from polyprobe.experiments.listing import list_needs
from polyprobe.progress import counting
from polyprobe.runs.job import Step
from polyprobe.studies import load
from polyprobe.studies.models import ModelName, find_model


@pytest.mark.parametrize(
    ("importer", "imported", "is_allowed"),
    [
        ("top.a.shared", "top.a._private", True),
        ("top.a.inner.module", "top.a._private", True),
        ("top.b", "top.a.shared", True),
        ("top.b", "top.a._private", False),
        ("top.ab", "top.a._private", False),
        ("top.b", "top.a._private.module", False),
        ("top.a.shared", "top.a.inner._private", False),
    ],
)
def test_the_contract_on_private_modules(importer, imported, is_allowed):
    graph = grimp.ImportGraph()
    graph.add_import(importer=importer, imported=imported)
    contract = PrivateModules("", session_options={}, contract_options={})
    assert contract.check(graph, verbose=False).kept == is_allowed


def test_steps_that_share_a_folder_of_the_store_agree_on_all_but_their_function():
    declarations = defaultdict(set)
    for step in find_steps():
        declarations[step.name].add((step.version, step.gpu, step.cost, step.plannable))
    assert [name for name, fields in declarations.items() if len(fields) > 1] == []


def test_the_steps_that_run_a_model_ask_for_a_gpu():
    trainers = {"translator", "pretrain", "fine-tune"}
    probes = {"probe", "probe-controls", "description-length", "attention", "structural", "frozen-nli"}
    assert {step.name for step in find_steps() if step.gpu} >= trainers | probes | {"translations", "nli-scores"}


def test_each_kind_of_model_as_a_jobs_inputs(tmp_path, monkeypatch):
    monkeypatch.setattr("polyprobe.experiments.study.current_commit", lambda name, revision: "abc")
    study = load()
    job = Step("train", 1, print).job("mine")
    assert find_model(study, "someone/model").job_inputs() == {"model": "someone/model", "revision": "abc"}
    assert find_model(study, str(tmp_path)).job_inputs() == {"model": tmp_path}
    assert find_model(study, "tiny:target", seed=4).weights.inputs["seed"] == 4
    twin = ModelName.trained_by(job).read_with(pooling="max").untrained(seed=2)
    assert twin.name == "mine, untrained"
    assert twin.job_inputs() == {"model": job, "pooling": "max", "untrained": 2}


def test_work_outside_the_store_reports_whole_lines(monkeypatch, caplog):
    monkeypatch.setattr("polyprobe.progress.SHORTEST_PAUSE", 0)
    with caplog.at_level("INFO", "polyprobe"), counting("translating", 2000, "sentences") as advance:
        advance(1500)
    assert caplog.messages[-1].startswith("translating: 1,500 of 2,000 sentences done, 00:00 so far, ")


def test_clean_up_keeps_a_tiny_model_that_no_probe_can_read(write, tmp_path):
    write("text.txt", "Kar yağıyor.\n")
    catalog = write("catalog.yaml", "pretraining_text: {name: Text, files: [text.txt]}")
    study = load(data=catalog, overrides=["your_model.source=tiny:target"], store=tmp_path / "store")
    assert sorted(job.step.name for job in list_needs(study).jobs) == ["pretrain", "text"]
