"""The pool, the plan, and work that must not be done twice."""

import hashlib
import os
import time

import numpy as np
import pytest

from polyprobe import InputError, encoders, studies
from polyprobe.cli import main
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.experiments.listing import list_exports, list_jobs, list_needs
from polyprobe.experiments.usage import known_studies
from polyprobe.runs import pool
from polyprobe.runs.job import Job, Step
from polyprobe.runs.store import Store

RELEASED = {
    "quick": "9474a28960b180e6",
    "laptop-plain": "2f249f482c3b4010",
    "laptop-short": "8a4f31b585aacc48",
    "paper": "8007b718f2682b0e",
}
TINY = ["scenarios.targets=[1]", "bridge.heads=[10]", "transformer.training.updates=3", "bridge.training.updates=3"]
TINY += ["probing.tasks=[Length,Tense]", "probing.classifier.max_epochs=1", "compute.workers=1"]


@pytest.mark.slow
def test_each_gpu_has_one_job_at_a_time(tmp_path, monkeypatch):
    def note(workspace, number):
        start = time.time()
        time.sleep(0.4)
        (workspace.folder / "out").write_text(f"{workspace.device} {start} {time.time()}")

    monkeypatch.setattr(pool, "gpu_count", lambda device: 2)
    folders = Store(tmp_path).run([Job(Step("note", 1, note), "", {"number": number}) for number in range(12)])
    notes = sorted((folder / "out").read_text().split() for folder in folders)
    assert {device for device, _, _ in notes} == {"cuda:0", "cuda:1"}
    assert all(float(a[2]) <= float(b[1]) for a, b in zip(notes, notes[1:], strict=False) if a[0] == b[0])  # noqa: RUF007


def test_a_failure_stops_only_the_jobs_that_need_it(tmp_path):
    def work(workspace, name, before=None):
        if name == "bad":
            raise InputError("no luck")

    first = [Job(Step("first", 1, work), name, {"name": name}) for name in ("bad", "good")]
    second, store = [Job(Step("second", 1, work), "", {"name": "", "before": job}) for job in first], Store(tmp_path)
    with pytest.raises(InputError, match="no luck\nIn the job 'bad'"):
        store.run(second)
    assert [store.manifest(job) is not None for job in first + second] == [False, True, False, True]


def test_a_models_jobs_stay_together_unless_a_worker_would_idle():
    jobs = [
        Job(Step("probe", 1, print), f"{task}", {"model": model, "task": task}) for task in range(4) for model in "ab"
    ]
    assert [[job.inputs["model"] for job in group] for group in pool.group_by_model(jobs, 2)] == [["a"] * 4, ["b"] * 4]
    assert sorted(map(len, pool.group_by_model(jobs, 3))) == [2, 2, 4]


@pytest.mark.slow
def test_a_model_is_loaded_once_and_a_sentence_encoded_once(monkeypatch):
    study = studies.load(overrides=TINY)
    folder, loads, encoded = studies.trained_models(study).folder[0], [], []
    load, pieces = encoders.load, BatchedEncoder.checked_pieces
    monkeypatch.setattr(encoders, "load", lambda name, **options: loads.append(name) or load(name, **options))
    monkeypatch.setattr(
        BatchedEncoder, "checked_pieces", lambda self, *given: encoded.append(given) or pieces(self, *given)
    )
    scores = studies.your_model(studies.load(overrides=[*TINY, "seeds=[5,6,7]"]), folder).probing_scores()
    assert (len(loads), scores.seed.nunique()) == (1, 3)
    assert len(encoded) == sum(studies.probing_task(study, name).sentence.nunique() for name in ("Length", "Tense"))


@pytest.mark.slow
def test_the_plan_lists_what_a_run_then_computes(tmp_path, capsys, monkeypatch):
    study = studies.load(overrides=TINY, store=tmp_path)
    planned = {(job.step.name, job.key) for job in list_jobs(study).jobs}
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
    steps = [job.step.name for job in list_jobs(studies.load("paper", store=tmp_path / "store")).jobs]
    assert (steps.count("translator"), steps.count("frozen-nli")) == (105 + 3 * 5, 105)  # three untrained of each shape
    assert steps.count("probe") >= 1050
    assert not os.listdir(tmp_path)


def test_a_plan_and_an_export_leave_out_the_studies_of_other_notebooks(tmp_path):
    def steps(jobs):
        return {job.step.name for job in jobs}

    first_study = studies.load(overrides=[*TINY, "notebooks=[4]"], store=tmp_path)
    everything = studies.load(overrides=TINY, store=tmp_path)
    assert {"probe", "frozen-nli"} <= steps(list_jobs(everything).jobs)
    for jobs in (list_jobs(first_study).jobs, list_exports(first_study)):
        assert steps(jobs) & {"probe", "frozen-nli"} == {"probe"}
    assert "frozen-nli" in steps(list_needs(first_study).jobs)  # Clean-up still spares what `--only 14` made.


@pytest.mark.parametrize(("profile", "digest"), RELEASED.items())
def test_translators_keep_the_keys_of_the_first_release(profile, digest):
    """A changed key would have users train their models again. The digests were printed by that release's code."""
    study = studies.load(profile, "builtin")
    keys = sorted(job.key for job in list_jobs(study).jobs if job.step.name == "translator")
    assert hashlib.sha256(" ".join(keys).encode()).hexdigest()[:16] == digest


def test_cleaning_the_store_spares_the_models_of_both_laptop_recipes(tmp_path):
    laptops = [study.profile for study in known_studies(tmp_path) if study.profile.name in ("laptop", "laptop-plain")]
    assert {profile.transformer.training.muon_rate for profile in laptops} == {None, 0.004}


def test_every_trained_model_has_a_seed_of_its_own():
    study = studies.load(overrides=[*TINY, "scenarios={targets: [1], rotations: [cs, de]}"])
    models = studies.trained_models(study)
    assert (set(models.seed), models.own_seed.nunique()) == ({1}, 4)
    # After three updates, two models that began alike would still have nearly the same source embeddings.
    first, second = (encoders.load(folder)._embeddings().detach().flatten() for folder in models.folder[:2])
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1
