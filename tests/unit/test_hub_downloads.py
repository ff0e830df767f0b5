"""Models from a stand-in for the Hugging Face hub, and their way to a Slurm cluster whose nodes have no network."""

import hashlib
import json
import re
import socket
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import urlsplit

import pandas as pd
import pytest
import submitit
import torch
import transformers as hf
from hub_models import build
from huggingface_hub import constants, hf_api
from loopback import serving

from polyprobe import NotAvailable, encoders, nli, studies
from polyprobe.config.profile import Slurm
from polyprobe.experiments.listing import list_jobs
from polyprobe.hub import files as hub
from polyprobe.nli.models import load_classifier
from polyprobe.runs import _slurm
from polyprobe.runs.job import Step
from polyprobe.runs.store import Store
from polyprobe.studies.models import ModelName, find_model

NAME = "someone/tiny"
COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    """Serves `server.files` as the model NAME at `server.commit`, or refuses everything with `server.refusal`."""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        status, headers, body = self.answer(urlsplit(self.path).path)
        self.send_response(status)
        headers |= {"X-Repo-Commit": self.server.commit, "ETag": hashlib.sha256(body).hexdigest()}
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def answer(self, path):
        files = self.server.files
        if self.server.refusal:
            status, code = self.server.refusal
            return status, {"X-Error-Code": code}, b""
        if re.fullmatch(rf"/api/models/{NAME}(/revision/\w+)?", path):
            return 200, {}, json.dumps({"id": NAME, "sha": self.server.commit}).encode()
        if path.startswith(f"/api/models/{NAME}/tree/"):
            entries = [
                {"type": "file", "path": name, "size": len(body), "oid": "0" * 40} for name, body in files.items()
            ]
            return 200, {}, json.dumps(entries).encode()
        name = re.sub(rf"/{NAME}/resolve/\w+/", "", path)
        if name in files:
            return 200, {}, files[name]
        return 404, {"X-Error-Code": "EntryNotFound"}, b""


def look_up_loopback_only(host, port, *options, **named_options):
    if host != "127.0.0.1":
        pytest.fail(f"a request was meant for {host}, not for the stand-in")
    return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (host, port))]


@pytest.fixture
def server(tmp_path, monkeypatch, toy_text):
    with serving(Hub) as server:
        folder, _ = build("bert", tmp_path, toy_text)
        server.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        server.commit = COMMIT
        server.refusal = None
        # The client reads its address at import, and keeps it in several places.
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hf_api.api, "endpoint", server.url)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
        monkeypatch.setattr(socket, "getaddrinfo", look_up_loopback_only)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield server


@pytest.mark.parametrize(
    ("status", "code", "remedy"),
    [
        (401, "GatedRepo", "the model is gated, so accept its terms.*hf auth login"),
        (403, "GatedRepo", "the model is gated, so accept its terms"),
        (403, "", "access is refused"),
        (401, "RepoNotFound", "check its name"),
        (404, "RevisionNotFound", "the model has no such revision"),
    ],
)
def test_a_refusal_is_reported_with_its_cause(server, status, code, remedy):
    server.refusal = (status, code)
    for use in (encoders.load, lambda name: hub.download_model(name, COMMIT)):
        with pytest.raises(NotAvailable, match=f"the hub answered {status}; {remedy}"):
            use(NAME)


def test_a_new_commit_on_the_hub_is_noticed(server):
    assert hub.current_commit(NAME) == COMMIT
    server.commit = "b" * 40
    assert hub.current_commit(NAME) == "b" * 40


@pytest.mark.parametrize("form", ["both", "shards", "pickle"])
def test_the_weights_are_downloaded_in_one_form_only(server, tmp_path, form):
    model = hf.AutoModel.from_pretrained(tmp_path / "model")
    (tmp_path / "other").mkdir()
    if form == "shards":
        model.save_pretrained(tmp_path / "other", max_shard_size="4KB")
    else:
        torch.save(model.state_dict(), tmp_path / "other" / "pytorch_model.bin")
    if form != "both":
        del server.files["model.safetensors"]
    server.files |= {path.name: path.read_bytes() for path in (tmp_path / "other").iterdir()}

    hub.download_model(NAME, COMMIT)
    downloaded = {path.name for path in (tmp_path / "cache").glob("*/snapshots/*/*")}
    unused = {"pytorch_model.bin"} if form == "both" else set()
    assert downloaded == server.files.keys() - unused


def test_a_model_with_no_weights_is_not_available(server):
    del server.files["model.safetensors"]
    with pytest.raises(NotAvailable, match="it has no weights"):
        hub.download_model(NAME, COMMIT)


def test_translations_of_another_commit_are_not_reused(server, tmp_path, toy_text):
    folder, _ = build("marian", tmp_path / "marian", toy_text)
    server.files = {path.name: path.read_bytes() for path in folder.iterdir()}
    pairs = pd.DataFrame({"premise": ["the dogs"], "hypothesis": ["a cat"]})
    journal = tmp_path / "journal.jsonl"
    header = {"format": 1, "translator": f"{NAME}, beam 1", "source": "en", "target": "tr"}
    of_first_release = {"source": "a cat", "translation": "bir kedi"}
    stored = {"source": "the dogs", "translation": "köpekler", "commit": COMMIT}
    journal.write_text("".join(json.dumps(line) + "\n" for line in (header, of_first_release, stored)))

    def translate():
        return nli.translate(pairs, nli.translator(NAME, "tr", beam=1), journal).iloc[0].tolist()

    assert translate() == ["köpekler", "bir kedi"]
    server.commit = "b" * 40
    premise, hypothesis = translate()
    assert premise != "köpekler"
    assert hypothesis == "bir kedi"
    assert json.loads(journal.read_text().splitlines()[-1])["commit"] == "b" * 40


def test_a_model_of_which_a_plan_fetched_only_the_configuration_is_out_of_reach(server, monkeypatch):
    hub.current_commit(NAME)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(NotAvailable, match="the Hugging Face hub is out of reach, and it is not in the cache"):
        encoders.load(NAME)


def test_a_cached_model_serves_when_the_hub_refuses(server):
    hub.download_model(NAME, COMMIT)
    server.refusal = (403, "")
    hub.download_model(NAME, COMMIT)
    assert encoders.load(NAME, revision=COMMIT).layers == (0, 1, 2)


@pytest.fixture
def cluster(monkeypatch):
    """A stand-in for Slurm that runs each task at once, with no network. It lists each array's sbatch options."""
    arrays = []

    class Executor:
        def __init__(self, folder, max_num_timeout):
            pass

        def update_parameters(self, **options):
            arrays.append(options)

        def submit_array(self, tasks):
            with monkeypatch.context() as node:
                node.setattr(constants, "HF_HUB_OFFLINE", True)
                return [SimpleNamespace(job_id="1_0", failures=run_here(task)) for task in tasks]

    def run_here(task):
        return _slurm.compute_each(task.compute, task.jobs, "cpu", 1)

    monkeypatch.setattr(submitit, "SlurmExecutor", Executor)
    monkeypatch.setattr(_slurm, "shutil", SimpleNamespace(which=lambda program: program))
    monkeypatch.setattr(_slurm, "_wait_for", lambda ids: None)
    monkeypatch.setattr(_slurm, "_failures_of", lambda handle, task: handle.failures)
    return arrays


ENCODE = Step("encode", 1, lambda workspace, model, revision: encoders.load(model, revision=revision), gpu=True)
CLASSIFY = Step("classify", 1, lambda workspace, pretrained, revision: load_classifier(pretrained, revision), gpu=True)
PREPARE = Step("prepare", 1, lambda workspace: None)
TRAIN = Step("train", 1, lambda workspace: None, gpu=True)


@pytest.mark.parametrize(("step", "weights_as"), [(ENCODE, "model"), (CLASSIFY, "pretrained")])
def test_weights_are_downloaded_before_their_jobs_are_submitted(server, cluster, tmp_path, step, weights_as):
    model = find_model(studies.load(), NAME)
    job = step.job("", **model.job_inputs(weights_as))
    assert Store(tmp_path / "store", slurm=Slurm()).attempt([job]) == {}
    assert len(cluster) == 1


def test_a_model_that_cannot_be_had_fails_only_its_own_jobs(server, cluster, tmp_path):
    server.refusal = (403, "GatedRepo")
    job = ENCODE.job("", **ModelName(NAME, NAME, COMMIT).job_inputs())
    failures = Store(tmp_path / "store", slurm=Slurm()).attempt([job, PREPARE.job("")])
    assert list(failures) == [job.key]
    assert "gated" in str(failures[job.key])
    assert [options["job_name"] for options in cluster] == ["polyprobe-prepare"]


@pytest.mark.parametrize(
    ("settings", "partitions"),
    [
        (Slurm(partition="gpu", cpu_partition="cpu"), ["cpu", "gpu"]),
        (Slurm(partition="gpu"), ["gpu", "gpu"]),
        (Slurm(partition="gpu", cpu_partition="cpu", gpus=0), ["cpu", "cpu"]),
    ],
)
def test_jobs_without_a_gpu_go_to_their_own_partition(cluster, tmp_path, settings, partitions):
    Store(tmp_path, slurm=settings).run([PREPARE.job(""), TRAIN.job("")])
    assert [options["partition"] for options in cluster] == partitions


def test_the_second_partition_changes_no_job_key():
    def keys(*overrides):
        return {job.key for job in list_jobs(studies.load(overrides=overrides)).jobs}

    assert keys("compute.slurm.cpu_partition=cpu") == keys()


def test_srun_is_given_its_cores_itself(cluster, tmp_path):
    Store(tmp_path, slurm=Slurm(cpus=6)).run([PREPARE.job("")])
    assert cluster[0]["srun_args"] == ["--cpus-per-task=6"]
