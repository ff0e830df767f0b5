"""Places where a library or a scheduler behaves otherwise than one would guess. A GPU and Slurm are stand-ins here."""

import subprocess
import threading
import tomllib
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
import transformers as hf
from hub_models import build
from loopback_hub import serving
from packaging.requirements import Requirement

from polyprobe import InputError, encoders, studies
from polyprobe.encoders.batched import BatchedEncoder
from polyprobe.hub.languages import language_cue
from polyprobe.probes import States
from polyprobe.runs import _slurm

ROOT = Path(__file__).parents[2]


@pytest.fixture
def folder(tmp_path, toy_text):
    return build("bert", tmp_path, toy_text)[0]


def test_an_untrained_copy_does_not_start_cuda(folder, monkeypatch):
    encoder = encoders.load(folder, device="cpu")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", mock.Mock(side_effect=RuntimeError("The driver is too old")))
    assert encoders.untrained(encoder).layers == encoder.layers


def test_a_model_leaves_its_device_while_its_twin_is_there(folder, monkeypatch):
    encoder = encoders.load(folder)
    moves = []
    monkeypatch.setattr(BatchedEncoder, "move_to", lambda model, device: moves.append((model is encoder, str(device))))
    with mock.patch.object(encoder, "_embeddings", return_value=torch.empty(9, 12, device="meta")):
        States(encoder, 1).untrained(seed=1).of_all_words([["the", "dog"]])
    assert moves[0] == (True, "cpu")
    assert [is_trained for is_trained, device in moves if device == "meta"] == [False, True]


def test_a_batch_that_does_not_fit_is_halved(folder, monkeypatch):
    encoder = encoders.load(folder)
    sentences = [["the", noun] for noun in "abcde"]
    expected = [encoded.states for encoded in encoder.encode(sentences)]
    forward = encoder._forward

    def with_little_memory(batch, *rest):
        if len(batch) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return forward(batch, *rest)

    monkeypatch.setattr(encoder, "_forward", with_little_memory)
    np.testing.assert_allclose([encoded.states for encoded in encoder.encode(sentences)], expected, atol=1e-5)


def test_your_model_has_a_dtype(folder):
    subject = studies.your_model(studies.load(overrides=["your_model.dtype=bfloat16"]), folder)
    assert subject.encoder._embeddings().dtype == torch.bfloat16


@pytest.mark.parametrize(("package", "broken"), [("nltk", "3.9"), ("nbconvert", "7.16.4")])
def test_a_release_that_does_not_work_is_not_allowed(package, broken):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = [*project["dependencies"], *(line for extra in project["optional-dependencies"].values() for line in extra)]
    [allowed] = [wanted.specifier for wanted in map(Requirement, lines) if wanted.name == package]
    assert broken not in allowed


def test_weights_in_the_old_format_start_no_conversion(folder, tmp_path, monkeypatch):
    torch.save(hf.AutoModel.from_pretrained(folder).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    convert = mock.Mock()
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", convert)
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    with serving(monkeypatch, tmp_path / "cache") as server:
        server.publish("me/old", folder, commit="a" * 40)
        encoders.load("me/old")
    for thread in threading.enumerate():
        if "conversion" in thread.name:
            thread.join()
    assert convert.call_count == 0


@pytest.mark.parametrize(("language", "tag"), [("fr", ">>fr<< "), ("fr_CA", ">>fr_CA<< ")])
def test_marians_exact_code_wins(language, tag):
    config = SimpleNamespace(model_type="marian", name_or_path="marian")
    tokenizer = SimpleNamespace(get_vocab=dict, supported_language_codes=[">>fr_BE<<", ">>fr<<", ">>fr_CA<<"])
    assert language_cue(config, tokenizer, language, None).prefix == tag


def test_squeue_is_asked_for_hidden_partitions_and_not_for_ever(monkeypatch):
    failure = subprocess.CompletedProcess([], 1, "", "Unable to contact slurm controller")
    run = mock.Mock(side_effect=[failure] * 100)
    monkeypatch.setattr(_slurm, "subprocess", SimpleNamespace(run=run))
    monkeypatch.setattr(_slurm, "time", SimpleNamespace(sleep=lambda seconds: None, monotonic=lambda: 0))
    with pytest.raises(InputError, match="Unable to contact slurm controller"):
        _slurm._wait_for({"1_0"})
    assert "--all" in run.call_args.args[0]
