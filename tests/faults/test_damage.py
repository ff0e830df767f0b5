"""A full disk, cut files, edits, failed jobs and no network."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Literal, get_args, get_origin

import pandas as pd
import pytest
from harness import SMALL, assert_same_files, study_on
from huggingface_hub import constants
from pydantic import BaseModel

from polyprobe import InputError, NotAvailable, encoders, nli, studies, views
from polyprobe.cli import main
from polyprobe.experiments.listing import list_jobs
from polyprobe.report import pages, sections, selection
from polyprobe.runs.job import Job, Step
from polyprobe.runs.store import Store
from polyprobe.studies.marecek.translation import training_jobs


@pytest.fixture
def store(prepared, tmp_path, monkeypatch):
    monkeypatch.setenv("POLYPROBE_STORE", str(tmp_path / "store"))
    return shutil.copytree(prepared, tmp_path / "store")


def test_a_full_disk(prepared, tmp_path):
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=60m none "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("a small file system cannot be mounted here")
    script = [sys.executable, Path(__file__).with_name("full_disk.py"), tmp_path, prepared]
    done = subprocess.run([*mounted, *script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count(": the disk is full. Free some space"), done.stdout.count("NOT SAVED")) == (6, 1)


def test_any_cut_file_is_made_again(store, tmp_path):
    study = study_on(store, "transformer.training.updates=12")
    scores = studies.translation_scores(study, "Transformer")
    for folder in (*store.glob("translations/*"), *store.glob("translator/*")):
        expected = shutil.copytree(folder, tmp_path / folder.name)
        for path in folder.glob("[!.]*"):
            os.truncate(path, path.stat().st_size // 2)
            studies.trained_models(study, "Transformer")
            assert studies.translation_scores(study, "Transformer").equals(scores)
            assert_same_files(folder, expected)


def test_a_cut_checkpoint_is_not_used_nor_a_cut_copy_of_a_model(store, tmp_path):
    study = study_on(store, "transformer.training.updates=12")
    expected = study.store.get(job := training_jobs(study)[0].job).rename(tmp_path / "copy")
    (folder := study.store.folder(job)).mkdir()
    (folder / "checkpoint.safetensors").write_bytes((expected / "weights.safetensors").read_bytes()[:-9])
    assert_same_files(study.store.get(job), expected)
    for name in ("weights.safetensors", "text.json", "translator.json"):
        os.truncate(expected / name, 30)
        with pytest.raises(InputError, match=f"{name}: .*damaged"):
            encoders.load(expected)


def test_a_file_edited_while_it_is_read_leaves_no_result(tmp_path):
    def copy(workspace, path):
        if not (tmp_path / "edited").exists():
            (tmp_path / "edited").touch()
            path.write_text("new")
        shutil.copy(path, workspace.folder / "out")

    def result():
        return (Store(tmp_path / "store").get(Job(Step("copy", 1, copy), "", {"path": source})) / "out").read_text()

    (source := tmp_path / "source").write_text("old")
    with pytest.raises(InputError, match="was edited during the run"):
        result()
    source.write_text("old")
    assert result() == "old"


def leaves(section, path=()):
    for name, field in type(section).model_fields.items():
        if isinstance(value := getattr(section, name), BaseModel):
            yield from leaves(value, (*path, name))
        else:
            yield ".".join((*path, name)), value, field.annotation


def other_values(value, annotation):
    if get_origin(annotation) is Literal:
        return [option for option in get_args(annotation) if option != value]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [type(value)(2 * value or 1), value / 2 + 0.01]
    if isinstance(value, list):
        entries = [[{"source": "tiny:target"}], [{"language": "de"}, {"language": "en"}]]
        return [value[:-1], value[::-1], [1], [2], [0.3], ["it"], ["google"], *entries]
    return [1, [1], [2], "stanza", "tiny:target"]


# These act outside the store, on what is read or drawn; a translator's settings name its journal.
UNSTORED = ("name", "data", "compute.", "syntax.phrase_reading", "syntax.dependency_reading", "nli.quality.rat")
UNSTORED += ("nli.translation.", "your_model.language", "your_model.subword_model", "nli.morphology.boun_url")
UNSTORED += ("probing.senteval", "nli.english_datasets", "controls.bound", "bridge.every_scenario")
UNSTORED += (
    "probing.mean",
    "controls.min_bleu",
    "experiments",
    "your_model.revision",
    "notebooks",
    "controls.verdicts",
)
UNSTORED += ("nli.transfer.fills_tables", "nli.transfer.judged_model")  # test_nli_transfer.py tests both.
UNSTORED += ("arms",)  # It cannot go with the base below. test_arms.py tests the jobs that it adds.


def test_every_setting_changes_the_key_of_some_job(store, tmp_path):
    def keys(*changes):
        return {job.key for job in list_jobs(studies.load("quick", None, [*base, *changes], store)).jobs}

    base = ["bridge.heads=[10]", "probing.tasks=[Length,Tense]", "nli.morphology.subsets=[]"]
    base += ["scenarios.targets=[1,5]", "controls.other_budget=[5]"]
    (tmp_path / "pairs.csv").write_text("good,bad\nOwls hoot.,Owls hoots.\n")
    base += [f"use.pair_sets=[{{name: Owls, file: {tmp_path / 'pairs.csv'}}}]"]
    before, idle = keys(), []
    for key, value, annotation in leaves(studies.load("quick", None, base).profile):
        if key.startswith(UNSTORED) and ".own." not in key:
            continue
        rival = {"updates": "epochs", "epochs": "updates"}.get((parts := key.rpartition("."))[2])
        for other in other_values(value, annotation):
            try:
                if (
                    keys(f"{key}={json.dumps(other, default=dict)}", *[f"{parts[0]}.{rival}=null"] * bool(rival))
                    != before
                ):
                    break
            except InputError:
                continue
        else:
            idle.append(key)
    assert idle == []


def test_a_dead_worker_fails_only_its_own_job(tmp_path):
    def work(workspace, number):
        if number == 2:
            os.kill(os.getpid(), signal.SIGKILL)

    store, jobs = (
        Store(tmp_path, "cpu", 2),
        [Job(Step("step", 1, work), f"number {n}", {"number": n}) for n in range(5)],
    )
    with pytest.raises(InputError, match=r"process died.*\nIn the job 'number 2'"):
        store.run(jobs)
    assert [store.manifest(job) is not None for job in jobs] == [True, True, False, True, True]


def test_a_nan_loss_leaves_a_hole_and_an_edit_hides_old_results(store, tmp_path, capsys):
    options = ["--out", str(tmp_path / "report"), "--set", *SMALL, "syntax.trees=[treebank]"]
    options += ["bridge.training={learning_rate: 1e30, clip_norm: 1e30}"]
    assert main(["run", "--only", "03", "04", *options]) == 1
    printed = capsys.readouterr()
    assert printed.err.count("In the job 'bridge-3 de+it seed 1'") == 2
    waves = re.findall(r"translator.*: computed", printed.out)
    assert len(waves) == 2  # the bridge in vain, then the Transformer alone
    index = (tmp_path / "report/index.html").read_text()
    assert all(text in index for text in ("no longer finite", "Figure 4", "Incomplete: a job of this notebook failed"))
    table = pd.read_csv(next((tmp_path / "report/tables").glob("04-mean*.csv")), index_col="architecture")
    assert table.trained.isna().to_dict() == {"Transformer": False, "Attention Bridge": True}
    assert table.provenance.str.startswith("Incomplete").all()

    settings = json.loads((tmp_path / "report/04_probing_tasks.ipynb").read_text())["metadata"]["polyprobe"]
    os.utime(settings["stamps"][0][0], (0, 0))
    notebooks = selection.select(Path(__file__).parents[2] / "notebooks")
    study = studies.load(overrides=options[3:])
    index = pages.write_report(
        tmp_path / "report", sections.read_sections(notebooks, tmp_path / "report", study), study
    )
    index = index.read_text()
    assert ("has changed since." in index, "Figure 4" in index) == (True, False)


def test_with_no_network_a_model_says_where_to_put_it_and_tries_no_more(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and never listens
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", constants.ENDPOINT + "/{repo_id}/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("time.sleep", lambda _: pytest.fail("it waits to try again"))
        for use in (encoders.load, lambda name: next(nli.translator(name, "de").translate(["Hello"]))):
            with pytest.raises(NotAvailable, match=r"out of reach.*hf download some/model --local-dir"):
                use("some/model")


def test_a_failed_fine_tuning_is_a_hole_in_its_table(store, tmp_path, monkeypatch):
    monkeypatch.setenv("POLYPROBE_PROGRESS", str(tmp_path / "progress"))  # as under polyprobe run
    changes = "nli.models=[{name: whole, source: 'tiny:target'}]", "nli.training.epochs=1"
    pretrained = studies.pretrained_encoders(study_on(store, *changes)).accuracy.folder[0]
    os.truncate(shutil.copytree(pretrained, tmp_path / "cut") / "model.safetensors", 99)
    models = f"nli.models=[{{name: whole, source: 'tiny:target'}}, {{name: cut, source: '{tmp_path}/cut'}}]"
    with pytest.warns(UserWarning, match="Results are missing"):
        table = views.accuracy_table(studies.pretrained_encoders(study_on(store, *changes, models)).accuracy, "", "")
    assert [row[1] for row in table.rows[:2]] == [f"{float(table.rows[0][1]):.2f}", "failed"]
    assert "cut: failed: " in table.source
