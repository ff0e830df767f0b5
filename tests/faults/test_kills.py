"""SIGKILL at random moments. POLYPROBE_KILLS sets how many for each kind of work."""

import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from filelock import FileLock
from harness import KILLS, SMALL, append, assert_same_files, finished, lines, started, study_on, wait_for, was_killed

from polyprobe import nli, studies
from polyprobe.data.nli_pairs import LABELS
from polyprobe.drawing.rating import RatingForm
from polyprobe.nli.backends.amazon import Amazon
from polyprobe.runs import job_folder
from polyprobe.studies.budur.fine_tuning import encoder_runs
from polyprobe.studies.budur.translation import translated_pairs_job
from polyprobe.studies.marecek.probing import sentence_encoders
from polyprobe.studies.marecek.structure import transformer_jobs
from polyprobe.studies.marecek.translation import training_jobs
from polyprobe.studies.steps.probing import probe_jobs
from polyprobe.training import workspace


def fine_tuning(study):
    return encoder_runs(study, "", translated_pairs_job(study, study.catalog.nli[0]))[0].job


JOBS = {
    "transformer": lambda study: training_jobs(study)[0].job,
    "tuned transformer": lambda study: training_jobs(study)[0].job,
    "bridge": lambda study: training_jobs(study)[1].job,
    "pretraining": lambda study: fine_tuning(study).inputs["pretrained"],
    "fine-tuning": fine_tuning,
    "sentence features": lambda study: probe_jobs(study, sentence_encoders(study))[0].job,
    "word features": lambda study: transformer_jobs(study)[0].job,
}
# The batches are small, so that their own subwords leave room in the sample for random ones.
TUNED = "transformer.training={muon_rate: 4e-3, output_sample: 100, batch_tokens: 80, precision: fastest}"


def study_for(kind, store):
    return study_on(store, TUNED) if kind == "tuned transformer" else study_on(store)


def compute(kind, store, log):
    os.environ.update(POLYPROBE_PROGRESS=str(log), OMP_NUM_THREADS="1")
    workspace.WORTH_SAVING = 0  # these models are too fast to earn a checkpoint
    study = study_for(kind, store)
    study.store.get(JOBS[kind](study))


@pytest.mark.parametrize("kind", JOBS)
def test_a_killed_job_goes_on_and_ends_as_an_unbroken_one(kind, prepared, tmp_path):
    store = shutil.copytree(prepared, tmp_path / "store")
    study, rng, kills = study_for(kind, store), random.Random(kind), 0
    finished(compute, kind, store, tmp_path / "unbroken.log")
    folder, seconds = study.store.folder(job := JOBS[kind](study)), study.store.manifest(job)["seconds"]
    expected = folder.rename(tmp_path / "unbroken")
    while kills < KILLS:
        child = started(compute, kind, store, tmp_path / "log")
        # The first kill comes just after a checkpoint, so that there is sure to be one to go on from.
        wait_for(lambda: any(folder.glob("checkpoint*" if not kills else ".lock")) or not child.is_alive())  # noqa: B023
        if was_killed(child, rng.uniform(0, 0.9 * seconds) if kills else 0):
            kills += 1
            with FileLock(folder / ".lock", timeout=0):  # the dead process holds none
                pass
        else:
            assert_same_files(folder, expected)
            shutil.rmtree(folder)
    finished(compute, kind, store, tmp_path / "log")
    assert_same_files(folder, expected)
    assert any("going on from" in line for line in lines(tmp_path / "log"))


def test_kept_work_is_not_done_again(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "WORTH_SAVING", 0)
    checkpoints = workspace.Checkpoints(tmp_path)
    assert [checkpoints.compute_or_resume(name, lambda n=n: {"n": n})["n"] for n, name in enumerate("aba")] == [0, 1, 0]
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-5])
    assert checkpoints.compute_or_resume("a", lambda: {"n": 3}) == {"n": 3}


PAIRS = pd.DataFrame(
    [(f"Premise {n}", f"Claim {n} {label}", label) for n in range(60 * KILLS) for label in LABELS],
    columns=["premise", "hypothesis", "label"],
)
CONCURRENCY = 3


def translate(folder):
    def translate_text(Text, **languages):
        append(folder / "paid", Text)
        time.sleep(0.003)
        return {"TranslatedText": Text.upper()}

    backend = Amazon("tr", 15.0, CONCURRENCY, SimpleNamespace(translate_text=translate_text))
    assert nli.translate(PAIRS, backend, folder / "journal", 10).hypothesis.equals(PAIRS.hypothesis.str.upper())


def kill_again_and_again(work, folder, log, check):
    """Each run is killed a random while after it has done a random amount."""
    rng = random.Random(0)
    for _ in range(KILLS):
        due, child = len(lines(log)) + rng.randint(1, 30), started(work, folder)
        wait_for(lambda due=due: len(lines(log)) >= due)
        assert was_killed(child, rng.uniform(0, 0.005))
        check()
    finished(work, folder)


def test_only_calls_in_flight_are_paid_for_twice(tmp_path):
    repeats = []

    def check():
        saved = {line.split('"')[3] for line in lines(tmp_path / "journal")[1:]}
        repeats.append(len(set(lines(tmp_path / "paid")) - saved))
        assert repeats[-1] <= CONCURRENCY

    kill_again_and_again(translate, tmp_path, tmp_path / "paid", check)
    paid = Counter(lines(tmp_path / "paid"))
    assert len(paid) == PAIRS.premise.nunique() + len(PAIRS)
    assert paid.total() - len(paid) <= sum(repeats)


def rate(folder):
    form = RatingForm(folder, 1)
    while True:
        item = form._items[form._position]
        form.score.value, form.label.value = 1 + form._position % 5, "neutral" if item["is_pair"] else None
        append(folder.parent / "shown as saved", item["item"])
        if form.next.disabled:
            return
        form.next.click()


def test_no_saved_rating_is_lost(tmp_path):
    plan = nli.assign_raters(nli.sample_sets(PAIRS, PAIRS, len(PAIRS), "dev"), 1, 1)
    nli.export_sheets(plan, folder := tmp_path / "ratings")

    def check():
        assert set(lines(tmp_path / "shown as saved")) <= set(nli.read_ratings(folder).dropna(subset="score")["item"])

    kill_again_and_again(rate, folder, tmp_path / "shown as saved", check)
    assert nli.read_ratings(folder).score.tolist() == [1 + at % 5 for at in range(len(plan))]


def score(store, log):
    begin = job_folder.begin
    job_folder.begin = lambda folder, job: (append(log, folder), begin(folder, job))
    studies.translation_scores(study_on(store)).to_parquet(f"{log}-{os.getpid()}")


def test_two_runs_on_one_store_compute_each_step_once(tmp_path):
    children = [started(score, tmp_path / "store", tmp_path / "log") for _ in range(2)]
    for child in children:
        child.join(300)
    first, second = (pd.read_parquet(tmp_path / f"log-{child.pid}") for child in children)
    assert first.equals(second)
    assert sorted(lines(tmp_path / "log")) == sorted(str(path.parent) for path in tmp_path.glob("*/*/*/manifest.json"))


def test_a_killed_command_takes_its_kernel_and_workers_with_it(prepared, tmp_path):
    store, endless = shutil.copytree(prepared, tmp_path / "store"), "transformer.training.updates=1000000"
    command = [sys.executable, "-m", "polyprobe", "run", "--only", "02", "--out", tmp_path / "report", "--set", *SMALL]
    command += [endless, "compute.workers=2", "seeds=[1,2]"]
    with subprocess.Popen(command, env=os.environ | {"POLYPROBE_STORE": str(store)}, stdout=subprocess.DEVNULL) as run:
        try:
            wait_for(lambda: len(list(store.glob("translator/*/.started.json"))) == 2, 240)
        finally:
            family = psutil.Process(run.pid).children(recursive=True)
            run.kill()
    try:
        for lock in store.glob("translator/*/.lock"):
            FileLock(lock).acquire(timeout=30).lock.release()
        assert len(family) >= 3
    finally:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
