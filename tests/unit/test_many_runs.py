"""The pool, the plan, and work that must not be done twice."""

import os
import time

import pytest

from polyprobe import InputError, encoders, studies
from polyprobe.cli import main
from polyprobe.encoders._batched import Batched
from polyprobe.runs import _pool
from polyprobe.runs._job import Job
from polyprobe.runs._store import Store
from polyprobe.studies._plan import listed

RELEASED = {
    "translations": "0e1c4df539dd78a8cae9",
    "probe": "dccec77928165b47c76e",
    "attention": "beec22bbcb96a4ea7d84",
    "structural": "113c32d332fa824ffcf5",
    "fine-tune": "3599466d2e6fa53fa636",
}
TINY = ["scenarios.targets=[1]", "bridge.heads=[10]", "transformer.training.updates=3", "bridge.training.updates=3"]
TINY += ["probing.tasks=[Length,Tense]", "probing.classifier.max_epochs=1", "compute.workers=1"]


def test_each_gpu_has_one_job_at_a_time(tmp_path, monkeypatch):
    def note(workspace, number):
        start = time.time()
        time.sleep(0.4)
        (workspace.folder / "out").write_text(f"{workspace.device} {start} {time.time()}")

    monkeypatch.setattr(_pool, "gpu_count", lambda device: 2)
    folders = Store(tmp_path).run([Job("note", 1, "", note, {"number": number}) for number in range(12)])
    notes = sorted((folder / "out").read_text().split() for folder in folders)
    assert {device for device, _, _ in notes} == {"cuda:0", "cuda:1"}
    assert all(float(a[2]) <= float(b[1]) for a, b in zip(notes, notes[1:], strict=False) if a[0] == b[0])  # noqa: RUF007


def test_a_failure_stops_only_the_jobs_that_need_it(tmp_path):
    def work(workspace, name, before=None):
        if name == "bad":
            raise InputError("no luck")

    first = [Job("first", 1, name, work, {"name": name}) for name in ("bad", "good")]
    second, store = [Job("second", 1, "", work, {"name": "", "before": job}) for job in first], Store(tmp_path)
    with pytest.raises(InputError, match="no luck\nIn the job 'bad'"):
        store.run(second)
    assert [store.manifest(job) is not None for job in first + second] == [False, True, False, True]


def test_a_models_jobs_stay_together_unless_a_worker_would_idle():
    jobs = [Job("probe", 1, f"{task}", print, {"model": model, "task": task}) for task in range(4) for model in "ab"]
    assert [[job.inputs["model"] for job in group] for group in _pool.by_model(jobs, 2)] == [["a"] * 4, ["b"] * 4]
    assert sorted(map(len, _pool.by_model(jobs, 3))) == [2, 2, 4]


def test_a_model_is_loaded_once_and_a_sentence_encoded_once(monkeypatch):
    study = studies.load(overrides=TINY)
    folder, loads, encoded = studies.trained_models(study).folder[0], [], []
    load, pieces = encoders.load, Batched._pieces
    monkeypatch.setattr(encoders, "load", lambda name, **options: loads.append(name) or load(name, **options))
    monkeypatch.setattr(Batched, "_pieces", lambda self, n, words: encoded.append(words) or pieces(self, n, words))
    scores = studies.your_model(studies.load(overrides=[*TINY, "seeds=[5,6,7]"]), folder).probing_scores()
    assert (len(loads), scores.seed.nunique()) == (1, 3)
    assert len(encoded) == sum(studies.probing_task(study, name).sentence.nunique() for name in ("Length", "Tense"))


def test_the_plan_lists_what_a_run_then_computes(tmp_path, capsys, monkeypatch):
    study = studies.load(overrides=TINY, store=tmp_path)
    planned = {(job.step, job.key) for job in listed(study)[0]}
    assert [path.name for path in tmp_path.iterdir()] == ["grammar"]
    studies.probing_scores(study)
    computed = {(path.parent.parent.name, path.parent.name) for path in tmp_path.glob("*/*/manifest.json")}
    assert computed - planned == {pair for pair in computed if pair[0] == "grammar"}
    assert {pair for pair in planned if pair[0] == "translator"} - computed  # the NLI study's own

    monkeypatch.setenv("POLYPROBE_STORE", str(tmp_path))
    assert main(["plan", "--set", *TINY]) == 0
    printed = capsys.readouterr().out
    assert f"{len(computed) - 1} of {len(planned)} jobs are done." in printed
    assert "The rest need about" in printed


def test_the_papers_plan_needs_no_data_and_pays_for_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("POLYPROBE_DOWNLOADS", str(tmp_path / "downloads"))
    steps = [job.step for job in listed(studies.load("paper", store=tmp_path / "store"))[0]]
    assert (steps.count("translator"), steps.count("frozen-nli")) == (105 + 3 * 5, 105)  # three untrained of each shape
    assert steps.count("probe") >= 1050
    assert not os.listdir(tmp_path)


def test_keys_of_the_first_release_stay_the_same():
    """A changed key would have users train their models again. These were printed by that release's code."""
    assert {(job.step, job.key) for job in listed(studies.load())[0]} >= set(RELEASED.items())
