"""A report says what made it, and a co-author can repeat it."""

import hashlib
import shutil

import pytest
import torch
from hub_models import build
from loopback_hub import serving
from test_runner import project  # noqa: F401

from polyprobe import studies
from polyprobe.cli import main
from polyprobe.experiments.listing import list_jobs

COMMIT = "c" * 40
PROFILE = """\
extends: quick
data: open-samples
compute: {workers: 1}
across_languages:
  models: [{source: me/tiny}]
  treebanks: [{language: et, train: train.conllu, dev: dev.conllu, test: test.conllu}]
  tasks: [upos]
"""
CELL = """\
from polyprobe import studies, views
study = studies.load(profile, data, overrides)
studies.language_tasks(study)
views.table(studies.language_scores(study)[["layer", "accuracy"]], "Scores", study.source("treebanks"))
"""


def keys(study):
    return {job.key for job in list_jobs(study, {"scores": studies.language_scores}).jobs}


@pytest.mark.slow
def test_a_report_on_ones_own_treebank(project, write, tmp_path, toy_text, monkeypatch):  # noqa: F811
    project("15_languages", CELL)
    for split, count in {"train": 70, "dev": 30, "test": 25}.items():
        rows = "1\tthe\t_\tDET\t_\t_\t2\tdet\t_\t_\n2\t{}\t_\tNOUN\t_\t_\t0\troot\t_\t_\n\n"
        write(
            f"{split}.conllu",
            "".join(
                rows.format(f"{split} {number:b}".translate(str.maketrans(" 01", "sab"))) for number in range(count)
            ),
        )
    profile = write("mine.yaml", PROFILE)
    torch.manual_seed(0)
    folder, _ = build("bert", tmp_path / "tiny", toy_text)

    with serving(monkeypatch, tmp_path / "cache") as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)  # for the notebook's kernel
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        server.publish("me/tiny", folder, COMMIT)
        assert main(["run", "--profile", str(profile), "--summary"]) == 0
        first_keys = keys(studies.load(profile))

        report = tmp_path / "reports" / "mine"
        for page in ("README.md", "index.html"):
            text = (report / page).read_text("utf-8")
            assert COMMIT in text
            assert hashlib.sha256((tmp_path / "train.conllu").read_bytes()).hexdigest() in text
            assert "train sentences 70; dev sentences 30; test sentences 25" in text
            assert "PUD" not in text
            assert "Multi30k" not in text
            assert "demonstration" not in text.lower()

        # The hub's model moves on, and the co-author has the files in another place.
        server.publish("me/tiny", folder, "d" * 40)
        copy = tmp_path / "elsewhere"
        shutil.copytree(report, copy / "reports" / "mine")
        for path in tmp_path.glob("*.conllu"):
            shutil.move(path, copy)
        assert keys(studies.load(copy / "reports" / "mine" / "params.yaml")) == first_keys


def test_a_real_model_on_typed_text_is_no_demonstration(tmp_path, toy_text):
    subject = studies.your_model(studies.load(), build("bert", tmp_path, toy_text)[0])
    assert subject.source().startswith("Our measurement.")
    assert "demonstration" in subject.source("probing").lower()  # The profile's tasks are generated.
