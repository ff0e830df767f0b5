"""How each family of translation models is steered."""

import pandas as pd
import pytest
import torch
import transformers as hf
from hub_models import build

from polyprobe import InputError, NotAvailable, encoders, nli
from polyprobe.nli.models import load_classifier

PAIRS = pd.DataFrame({"premise": ["the dogs bark"], "hypothesis": ["a cat"]})


@pytest.mark.parametrize(
    ("family", "opening", "first"),
    [
        ("t5", "▁translate▁English▁to▁Turkish:▁", None),
        ("marian", ">>tur<<", None),
        ("nllb", "eng_Latn", "tur_Latn"),
        ("m2m", "__en__", "__tr__"),
    ],
)
@pytest.mark.slow
def test_each_family_is_told_its_target_language(family, opening, first, tmp_path, toy_text, monkeypatch):
    folder, tokenizer = build(family, tmp_path, toy_text)
    calls = []
    generate = hf.GenerationMixin.generate

    def watched(model, **arguments):
        output = generate(model, **arguments)
        calls.append((arguments["input_ids"][0].tolist(), output[0].tolist()))
        return output

    monkeypatch.setattr(hf.GenerationMixin, "generate", watched)
    result = nli.translate(PAIRS, nli.translator(folder, "tr", beam=2), tmp_path / "journal")
    [(given, produced)] = calls
    assert "".join(tokenizer.convert_ids_to_tokens(given)).startswith(opening)
    assert first is None or tokenizer.convert_ids_to_tokens(produced[1]) == first
    assert first is None or not result.hypothesis[0].startswith(first)
    with pytest.raises(InputError, match="no target language 'xx'"):
        nli.translate(PAIRS, nli.translator(folder, "xx"), tmp_path / "other")


def test_a_long_sentence_is_refused_rather_than_cut(tmp_path, toy_text):
    backend = nli.translator(build("marian", tmp_path, toy_text)[0], "tr")
    with pytest.raises(InputError, match="over the model's 40"):
        nli.translate(PAIRS.assign(premise="the dogs " * 20), backend, tmp_path / "journal")


def test_a_missing_model_is_not_available(tmp_path):
    with pytest.raises(NotAvailable, match="could not be loaded"):
        nli.translate(PAIRS, nli.translator(tmp_path / "absent" / "model", "tr"), tmp_path / "journal")


def test_a_float16_checkpoint_is_run_in_float32(tmp_path, toy_text, monkeypatch):
    folder, _ = build("marian", tmp_path, toy_text)
    hf.AutoModelForSeq2SeqLM.from_pretrained(folder).half().save_pretrained(folder)
    dtypes = []
    generate = hf.GenerationMixin.generate

    def watched(model, **arguments):
        dtypes.append(model.dtype)
        return generate(model, **arguments)

    monkeypatch.setattr(hf.GenerationMixin, "generate", watched)
    nli.translate(PAIRS, nli.translator(folder, "tr", beam=1), tmp_path / "journal")
    assert dtypes == [torch.float32]
    assert encoders.load(folder)._embeddings().dtype == torch.float32
    assert load_classifier(str(half_precision_bert(tmp_path / "bert", toy_text)))[0].dtype == torch.float32


def half_precision_bert(folder, toy_text):
    folder, _ = build("bert", folder, toy_text)
    hf.AutoModel.from_pretrained(folder).half().save_pretrained(folder)
    return folder
